import struct
import unicodedata
from operator import itemgetter
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from helpers import utterances, write
from hypothesis import given
from hypothesis import strategies as st

from twinvox import limits
from twinvox.data.findings import under_two_speakers
from twinvox.errors import Faults, InputError
from twinvox.io import ark, fields
from twinvox.io.datadir import Utterance, read_data_dir
from twinvox.io.datadir_writer import write_data_dir
from twinvox.io.trials import Trials, read_trials, write_scores
from twinvox.io.tsv import read_tsv, write_tsv
from twinvox.recipe.option_words import parse_value, read_config
from twinvox.workflow.on_disk import DiskDict, DiskList, sorted_on_disk

SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "spaces": lambda text: text.replace(" ", "   ").replace("\n", " \n "),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no final newline": str.rstrip,
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
}
TRIALS = "zoë b-1 target\nzoë a-2 nontarget\n007 b-1 nontarget\n"


def trials_of(path):
    trials = read_trials(path, {"zoë", "007", "id1-x-1"}, {"b-1", "a-2"}, faults := Faults())
    faults.raise_any()
    labels = [None] * len(trials.model) if trials.target is None else trials.target.tolist()
    return [
        (trials.models[m], trials.tests[t], label)
        for m, t, label in zip(trials.model, trials.test, labels, strict=True)
    ]


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_lists_read_the_same_however_they_were_saved(tmp_path, saved):
    (tmp_path / "x.wav").touch()
    files = {
        "wav.scp": "r x.wav\n",
        "utt2spk": "é2 zoë\n007 bob\n",
        "segments": "é2 r 1,5 -1\n007 r 0 1.5\n",
        "trials": TRIALS,
    }
    files |= {
        "spk2gender": "zoë F\n",
        "reco2file_and_channel": "r call B\n",
        "a.conf": "--lda-dim 7 # why\n--systems='twin plda'\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_bytes(saved(text).encode())
    found = read_data_dir(tmp_path, faults := Faults(), tmp_path)
    assert not faults
    facts = [(u.id, u.speaker, u.sex, u.start, u.end, u.channel, u.conversation) for u in found]
    assert facts == [("007", "bob", "", 0, 1.5, 1, "call"), ("é2", "zoë", "f", 1.5, None, 1, "call")]
    assert trials_of(tmp_path / "trials") == [("zoë", "b-1", True), ("zoë", "a-2", False), ("007", "b-1", False)]
    assert [parse_value(given) for given in read_config(tmp_path / "a.conf", "")] == [7, ("twin", "plda")]


@pytest.mark.parametrize(("encoding", "line"), [("latin-1", 2), ("utf-16", 1), ("utf-16-le", 1)])
def test_other_encodings_are_refused_with_the_line(tmp_path, encoding, line):
    (tmp_path / "utt2spk").write_text("007 b-1\nzoë a-2\n", encoding)
    read_data_dir(tmp_path, faults := Faults(), tmp_path)
    assert f"utt2spk, line {line}: this is not UTF-8" in faults[0]
    with pytest.raises(InputError, match=f"line {line}: this is not UTF-8"):
        trials_of(tmp_path / "utt2spk")


def test_all_faults_of_a_directory_are_listed_at_once(tmp_path):
    (tmp_path / "x.wav").touch()
    write(tmp_path, wav_scp=["a x.wav", "a x.wav", "b gone.wav", "d x.wav", "e"], utt2spk=["a s", "b s", "c s"])
    read_data_dir(tmp_path, faults := Faults(), tmp_path)
    expected = [
        "line 2: 'a' is repeated",
        "nothing follows 'e'",
        "no file",
        "'c' is not in wav.scp",
        "'d' is in wav.scp but not",
    ]
    assert [text in fault for text, fault in zip(expected, faults, strict=True)] == [True] * 5


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["1 id1/x/1.wav b/1.wav", "0 id1/x/1.wav a/2.wav"], [("id1-x-1", "b-1", True), ("id1-x-1", "a-2", False)]),
        (["007 b-1 TGT", "007 a-2 Imp"], [("007", "b-1", True), ("007", "a-2", False)]),
        (["007 b-1", "007 b-1"], [("007", "b-1", None)] * 2),
    ],
)
def test_trial_formats(tmp_path, lines, expected):
    assert trials_of(write(tmp_path, trials=lines) / "trials") == expected


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["007 b-1 target", "", "007 who nontarget"], "line 3: 'who' is no utterance"),
        (["007 b-1 target"], "every trial is a target"),
        (["007 b-1 target", "007 a-2"], "line 2: cannot read"),
        (["007 b-1 target", "007 a-2 maybe"], "line 2: cannot read"),
        (["007 b-1 m target"], "line 1: .* it has 4 columns"),
        (["007,b-1,target"], "line 1: .* it has one column"),
        ([], "no trial"),
        (["x" * 5_000_000], "line 1: longer than"),
    ],
)
def test_no_trial_is_dropped_silently(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        trials_of(write(tmp_path, trials=lines) / "trials")


@given(
    st.lists(st.floats(-1e6, 1e6, width=32), min_size=1, max_size=40),
    st.integers(20, 200),
    st.sampled_from(["\n", "\r\n"]),
)
def test_chunked_reading_and_writing_equal_plain_python(tmp_path_factory, values, chunk, newline):
    folder, pairs = tmp_path_factory.mktemp("pairs"), [(f"é{n % 3}", f"t{n % 7}") for n in range(len(values))]
    (folder / "trials").write_bytes("".join(f"{model} {test}{newline}" for model, test in pairs).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fields, "CHUNK_CHARACTERS", chunk)
        patch.setattr("twinvox.io.trials.LINES_PER_WRITE", chunk // 20)
        assert [n for part in fields.read_chunks(folder / "trials") for n in part.numbers] == list(
            range(1, len(values) + 1)
        )
        write_scores(
            folder / "out",
            read_trials(folder / "trials", *map(set, zip(*pairs, strict=True)), Faults()),
            np.float32(values),
        )
    rows = [line.split(" ") for line in (folder / "out").read_text().splitlines()]
    assert [(model, test) for model, test, _ in rows] == pairs
    np.testing.assert_allclose([float(score) for _, _, score in rows], values, atol=5.1e-6, rtol=0)


def test_odd_ids_stay_text_from_the_list_to_the_score_file(tmp_path):
    ids = ["007", "1e3", "NA", '"a', "b'", "c,d", "#e", "%s", "f\\"]
    joined_with_cat = "".join(f"\ufeff{name} {name}\n" for name in ids)
    (tmp_path / "trials").write_bytes(joined_with_cat.encode())
    trials = read_trials(tmp_path / "trials", ids, ids, faults := Faults())
    assert not faults
    write_scores(tmp_path / "out", trials, np.ones(len(ids)))
    assert (tmp_path / "out").read_text().splitlines() == [f"{name} {name} 1.00000" for name in ids]


def test_scores_have_five_decimals_and_zero_has_no_sign(tmp_path):
    scores, first = np.float32([-1e-7, 2e-5, -12.345678, 1e6]), np.zeros(4, int)
    write_scores(tmp_path / "out", Trials(["a"], ["b"], first, first, None), scores)
    assert (tmp_path / "out").read_text() == "a b 0.00000\na b 0.00002\na b -12.34568\na b 1000000.00000\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"007 who target", "'who' is no utterance"),
        (b"007 b-1 target 0.5", "cannot read '007 b-1 target 0.5'"),
        (b"zo\xeb b-1 target", "this is not UTF-8"),
        (b"007 b-1 " * 200_000, "longer than"),
    ],
    ids=["unknown id", "fourth field", "latin-1", "long line"],
)
def test_a_fault_deep_in_a_trial_list_names_its_line(tmp_path, line, message):
    good = b"007 b-1 target\r\n\r\n007 a-2 nontarget\r" * 10_000
    (tmp_path / "trials").write_bytes(good + line + b"\n" + good)
    with pytest.raises(InputError, match=f"line 30001: {message}"):
        trials_of(tmp_path / "trials")


def test_a_trial_list_is_read_up_to_its_limit_and_no_further(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TRIALS", 2)
    assert len(trials_of(write(tmp_path, trials=["007 b-1"] * 2) / "trials")) == 2
    with pytest.raises(InputError, match="more than 2 lines"):
        trials_of(write(tmp_path, trials=["007 b-1"] * 3) / "trials")


def test_a_line_past_the_limit_is_refused(tmp_path):
    read_data_dir(write(tmp_path, utt2spk=["a " + "s" * 2_000_000]), faults := Faults(), tmp_path)
    assert "line 1: longer than" in faults[0]


@pytest.mark.parametrize(
    ("value", "levels", "error"),
    [
        (np.ones(9), None, 0),
        *((np.ones((4, 3), kind), None, 0) for kind in (np.float32, np.int8, np.uint16)),
        (np.linspace(-3, 3, 12).reshape(4, 3), ark.Levels(3, width=2), 5e-5),
        (np.linspace(-3, 3, 12).reshape(4, 3), ark.Levels(3, width=1), 0.012),
    ],
)
def test_an_archive_cut_at_any_byte_is_an_error(tmp_path, value, levels, error):
    with ark.ArkWriter(path := tmp_path / "a.ark") as archive:
        place = archive.write("é", value, levels)
    np.testing.assert_allclose(ark.read(place, tmp_path), value, atol=error)
    for size, whole in enumerate([path.read_bytes()] * path.stat().st_size):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"a\.ark"):
            ark.read(place, tmp_path)


def test_a_huge_matrix_header_is_refused_before_any_allocation(tmp_path):
    (tmp_path / "a.ark").write_bytes(b"k \0BFM " + struct.pack("<bibi", 4, 2**31 - 1, 4, 2**31 - 1))
    with pytest.raises(InputError, match="limit"):
        ark.read("a.ark:2", tmp_path)
    with pytest.raises(InputError, match="not FILE:OFFSET"):
        ark.read("touch ran |", Path(tmp_path))


def test_an_id_that_looks_like_a_formula_stays_text(tmp_path):
    write_tsv(tmp_path / "t.tsv", [{"id": "=1+1", "also": "@x\ty", "number": -1.5}])
    assert read_tsv(tmp_path / "t.tsv") == [{"id": "'=1+1", "also": "'@x y", "number": "-1.5"}]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("[4:5]", "past the last row"),
        ("[0:7]", "past the last row"),
        ("[2:1]", "runs backwards"),
        ("[0:1,2:3]", "past the last column"),
        ("[:,3:3]", "past the last column"),
    ],
)
def test_a_range_outside_its_matrix_is_refused(tmp_path, wanted, message):
    with ark.ArkWriter(tmp_path / "a.ark") as archive:
        place = archive.write("a", matrix := np.arange(12.0).reshape(4, 3))
    np.testing.assert_array_equal(ark.read(f"{place}[2:6,1:2]", tmp_path), matrix[2:, 1:])  # Kaldi clips three rows
    with pytest.raises(InputError, match=message):
        ark.read(place + wanted, tmp_path)


def test_a_segments_channel_wins_and_is_written_back(tmp_path):
    (tmp_path / "x.wav").touch()
    write(
        tmp_path,
        wav_scp=["both x.wav", "left x.wav"],
        segments=["a both 0 1 0", "b both 1 2 1", "c left 2 3 1", "d left 3 4"],
        utt2spk=["a s", "b t", "c t", "d s"],
        reco2file_and_channel=["both call A", "left call A"],
    )
    assert [u.channel for u in utterances(tmp_path)] == [0, 1, 1, 0]
    write_data_dir(tmp_path / "again", iter(utterances(tmp_path)))
    assert [(u.channel, u.conversation) for u in utterances(tmp_path / "again")] == [(n, "call") for n in (0, 1, 1, 0)]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"spk2gender": ["7 m"]}, "spk2gender names no speaker of this directory; it has '7'"),
        ({"reco2file_and_channel": ["x call B"]}, "reco2file_and_channel names no recording"),
        ({"utt2spk": []}, "utt2spk is empty"),
        ({"utt2spk": ["", " "], "spk2gender": ["007 m"]}, "utt2spk is empty"),
    ],
)
def test_a_table_that_matches_nothing_is_the_one_fault(tmp_path, tables, message):
    (tmp_path / "x.wav").touch()
    write(tmp_path, **{"wav_scp": ["a x.wav"], "utt2spk": ["a 007"]} | tables)
    read_data_dir(tmp_path, faults := Faults(), tmp_path)
    assert len(faults) == 1
    assert message in faults[0]


@pytest.mark.parametrize(
    ("names", "conversations"),
    [
        (["id1-1zcIwhmdeo4-00001", "id1-1zcIwhmdeo4-00002", "id1-7gW-vI_zHd0-00001"], "aab"),
        (["id1/1zcIwhmdeo4/00001.wav", "id1/1zcIwhmdeo4/00002.wav", "id1/7gW-vI_zHd0/00001.wav"], "aab"),
        (["id1-1zcIwhmdeo4-00001", "id1-1zcIwhmdeo4-00002-babble", "id1-7gW-vI_zHd0-00001-reverb"], "aab"),
        (["monday", "monday-noise", "tuesday"], "aab"),
        (["id1-00001", "id1-00002", "other-1zcIwhmdeo4-00001", "other-1zcIwhmdeo4-00002"], "abcd"),
    ],
)
def test_a_video_or_a_noisy_copy_is_one_conversation_with_no_utt2conv(tmp_path, names, conversations):
    (tmp_path / "x.wav").touch()
    write(tmp_path, wav_scp=[f"{name} x.wav" for name in names], utt2spk=[f"{name} id1" for name in names])
    found = [u.conversation for u in utterances(tmp_path)]
    assert list(map(found.index, found)) == list(map(conversations.index, conversations))


def test_audio_listed_under_two_speakers_is_found():
    def listed(name, speaker, channel):
        return Utterance(name, speaker, name, name, "x.wav", "", channel)

    reasons = under_two_speakers([listed("a", "s", 0), listed("b", "t", 0), listed("c", "u", 1), listed("d", "u", 1)])
    assert sorted(reasons) == ["a", "b"]


def test_no_table_is_read_if_one_is_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LIST_LINES", 2)
    (write(tmp_path, utt2spk=["a s"]) / "wav.scp").write_bytes(b"\xff\n" * 3)  # reading would stop at its first line
    with pytest.raises(InputError, match=r"wav\.scp: more than 2 lines"):
        read_data_dir(tmp_path, Faults(), tmp_path)


@given(st.lists(st.tuples(st.text(max_size=3), st.integers())))
def test_collections_on_disk_behave_as_those_in_memory(pairs):
    listed, mapping = DiskList(pairs), DiskDict()
    mapping.update(pairs)
    assert list(listed) == [listed[n - len(pairs)] for n in range(len(listed))] == pairs
    assert list(mapping.items()) == list(mapping.pairs()) == sorted(dict(pairs).items())
    assert (len(mapping), bool(mapping)) == (len(dict(pairs)), bool(pairs))
    with mock.patch("twinvox.workflow.on_disk.SORTED_IN_MEMORY", 3):
        assert list(sorted_on_disk(pairs, itemgetter(0))) == sorted(pairs, key=itemgetter(0))
