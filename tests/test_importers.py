import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from helpers import ROOT, run, table, tool, utterances, write

from synthetic.voices import Voice
from twinvox.data.importing.advice import Advice
from twinvox.errors import InputError
from twinvox.io.labelled_matrix import read_matrix
from twinvox.io.vectors import read_vectors


@pytest.fixture
def clips(voices):
    """Writes a different tenth of a second at each path."""
    samples = soundfile.read(voices / "wav/v0-0.wav")[0]
    hiss = 0.01 * np.random.default_rng(0).standard_normal(len(samples))

    def write_clips(folder, names, length=1600):
        for number, name in enumerate(names):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(folder / name, (samples + hiss)[1600 * number :][:length], 16000)
        return folder

    return write_clips


def everyone(out, content="wav.scp"):
    return [u for name in ("train", "enroll", "test") if (out / name).exists() for u in utterances(out / name, content)]


def test_a_folder_gives_a_disjoint_seeded_split_in_which_no_copy_is_a_target(voices, tmp_path):
    audio = tmp_path / "mes données"
    for key, path in table(voices / "train/wav.scp").items():
        (session := audio / f"voix {key.replace('-', '/')}").mkdir(parents=True)
        shutil.copy(path, session / "a.WAV")
        soundfile.write(session / "b.flac", soundfile.read(path, 16000)[0], 16000)
        write(session, **{"._a.wav": ["x"], ".DS_Store": ["x"]})
    (audio / "voix v0/2").mkdir()
    soundfile.write(audio / "voix v0/2/copy.flac", *soundfile.read(voices / "wav/v0-0.wav", dtype="int16"))
    write(audio / "voix v1", **{"notes.txt": ["x"], "broken.wav": ["x"]})
    for out, seed in (("a", 0), ("b", 0), ("c", 1)):
        said = run("utils/import_folder.py", audio, tmp_path / out, "--seed", seed).said

    assert "1 not audio, 1 unreadable, 1 copies" in said
    assert "--num-gauss" in said
    train, enroll, test = (utterances(tmp_path / "a" / name) for name in ("train", "enroll", "test"))
    assert len(train + enroll + test) == 64
    assert not {u.speaker for u in train} & {u.speaker for u in enroll + test}
    assert not {u.conversation for u in enroll} & {u.conversation for u in test}
    a, b, c = ((tmp_path / out / "trials").read_text().splitlines() for out in "abc")
    assert a == b != c
    assert sorted(a) == sorted(
        f"{m} {t.id} {'non' * (m != t.speaker)}target" for m in {u.speaker for u in enroll} for t in test
    )
    assert "already exists" in run("utils/import_folder.py", audio, tmp_path / "a", status=2).said


def test_a_sheet_of_calls_gives_local_labels_and_its_faults_come_at_once(tmp_path):
    soundfile.write(tmp_path / "x.wav", np.column_stack([Voice.draw(n).speak(6, 0) for n in (0, 1)]), 16000)
    rows = ["path;speaker;conversation;channel;start;end", "x.wav;007;c1;B;0,5;3", "x.wav;7;c1;A;;"]
    run("utils/import_csv.py", write(tmp_path, sheet=rows) / "sheet", tmp_path / "out", "--local")
    found = [(u.speaker, u.conversation, u.channel, u.start, u.end) for u in utterances(tmp_path / "out")]
    assert found == [("c1-007", "c1", 1, 0.5, 3), ("c1-7", "c1", 0, 0, None)]
    write(tmp_path, sheet=[*rows, "gone.wav;a;;;;", "x.wav;;;;;", "x.wav;a;;A;3;2"])
    said = run("utils/import_csv.py", tmp_path / "sheet", tmp_path / "bad", status=2).said
    assert all(f"line {number}:" in said for number in (4, 5, 6))
    assert not (tmp_path / "bad").exists()


def test_a_name_is_one_name_however_its_spaces_and_accents_were_typed(voices, tmp_path):
    shutil.copy(voices / "wav/v0-0.wav", tmp_path / "zoë.wav")
    rows = ["path,speaker,start,end", "zoë.wav,Zoë Roy,0,5", "zoe\u0308.wav,Zoe\u0308\xa0 Roy,5,9"]
    run("utils/import_csv.py", write(tmp_path, sheet=rows) / "sheet", tmp_path / "out")
    assert list(table(tmp_path / "out/train/utt2spk").values()) == ["Zoë_Roy"] * 2
    assert len(utterances(write(tmp_path, wav_scp=["a zoe\u0308.wav"], utt2spk=["a a"]))) == 1


def test_folders_of_sexes_or_parts_are_not_speakers(clips, tmp_path):
    names = [f"{sex}/{speaker}/{take}.wav" for sex in ("female", "Male") for speaker in ("01", "02") for take in "ab"]
    tool("import_folder", clips(tmp_path / "sexes", names), tmp_path / "a")
    people = {(u.speaker, u.sex) for u in everyone(tmp_path / "a")}
    assert sorted(sex for _, sex in people) == list("ffmm")
    assert len(dict(people)) == 4
    names = [f"wav/{part}/{speaker}/a.wav" for part in ("train", "test") for speaker in ("ann", "bob")]
    tool("import_folder", clips(tmp_path / "parts", names), tmp_path / "b")
    assert sorted(u.speaker for u in everyone(tmp_path / "b")) == ["ann", "ann", "bob", "bob"]
    with pytest.raises(InputError, match="female and male look like groups of speakers"):
        tool("import_folder", clips(tmp_path / "flat", ["female/a.wav", "male/b.wav"]), tmp_path / "c")


def test_a_share_for_evaluation_is_met_or_refused(clips, tmp_path):
    names = [f"s{speaker}/{take}.wav" for speaker in range(20) for take in "ab"[: 1 + (speaker < 5)]]
    tool("import_folder", audio := clips(tmp_path / "audio", names), tmp_path / "a", "--eval-share", 0.5, "--nj", 2)
    assert len({u.speaker for u in utterances(tmp_path / "a/train")}) == 10
    with pytest.raises(InputError, match="cannot keep 18 speakers for evaluation: of the 20 speakers, training needs"):
        tool("import_folder", audio, tmp_path / "b", "--eval-share", 0.9)
    assert "--train" not in tool("import_folder", audio, tmp_path / "c", "--eval-only")
    assert sorted(path.name for path in (tmp_path / "c").iterdir()) == ["enroll", "test", "trials"]
    assert len(everyone(tmp_path / "c")) == len(names)


def test_a_folders_spk2gender_has_to_match_somebody(clips, tmp_path):
    write(audio := clips(tmp_path / "audio", ["007/a.wav", "008/a.wav"]), spk2gender=["7 m", "8 f"])
    with pytest.raises(InputError, match="spk2gender has '7', and no speaker such as '007'"):
        tool("import_folder", audio, tmp_path / "out")


def test_common_voices_tsv_imports_as_it_is(clips, tmp_path):
    rows = ["client_id\tpath\tsentence_id\tsentence\tup_votes\tdown_votes\tage\tgender\taccents\tlocale\tsegment"]
    for n, sentence in enumerate(['"Go on', "He left.", 'Then," she said.', '"No."']):
        sex = ["male_masculine", "", "female", "do_not_wish_to_say"][n]
        rows.append(f"c{n // 2}\t{n}.mp3\t{n}\t{sentence}\t2\t0\t\t{sex}\t\ten\t")
    write(tmp_path, tsv=rows)
    clips(tmp_path / "clips", [f"{n}.mp3" for n in range(4)], 8000)
    tool("import_csv", tmp_path / "tsv", tmp_path / "a", "--eval-only")
    expected = [("c0", "0.mp3", "m"), ("c0", "1.mp3", "m"), ("c1", "2.mp3", "f"), ("c1", "3.mp3", "f")]
    assert sorted((u.speaker, u.entry[-5:], u.sex) for u in everyone(tmp_path / "a")) == expected
    (tmp_path / "clips").rename(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="--audio-dir"):
        tool("import_csv", tmp_path / "tsv", tmp_path / "b")
    tool("import_csv", tmp_path / "tsv", tmp_path / "b", "--audio-dir", tmp_path / "elsewhere", "--column", "sex=")
    assert [(u.speaker, u.sex) for u in everyone(tmp_path / "b")] == [(name, "") for name, _, _ in expected]


def test_one_stretch_under_two_speakers_is_refused_and_an_overlap_is_left_out(voices, tmp_path):
    for name in ("a.wav", "copy.wav"):
        shutil.copy(voices / "wav/v0-0.wav", tmp_path / name)
    rows = ["path,speaker,start,end", "a.wav,x,0,10", "a.wav,y,9,20"]
    tool("import_csv", write(tmp_path, sheet=rows) / "sheet", tmp_path / "out")
    assert [(u.speaker, u.start, u.end) for u in everyone(tmp_path / "out")] == [("x", 0, 9), ("y", 10, 20)]
    for last in ("a.wav,z,0,10", "a.wav,z,0.2,9", "copy.wav,z,0,10", "a.wav,z,,"):
        with pytest.raises(InputError, match=r"line 2 and line 4: the same audio .* under 'x' and under 'z'"):
            tool("import_csv", write(tmp_path, sheet=[*rows, last]) / "sheet", tmp_path / "bad")


@pytest.mark.parametrize(("speakers", "first_is_a_network"), [(30, True), (300, False)])
def test_scarce_speech_is_pointed_to_a_network(tmp_path, speakers, first_is_a_network):
    training = [SimpleNamespace(speaker=n, conversation=n, seconds=600) for n in range(speakers)]
    commands = [line for line in Advice.for_calls(ROOT, tmp_path, training).for_audio(False) if "run.sh" in line]
    assert ("--extractor campplus" in commands[0]) == first_is_a_network


LABELS = {
    "speakers": lambda who: who,
    "utt2spk": lambda who: [f"u{n} {name}" for n, name in enumerate(who)],
    "a sheet": lambda who: ["Duration;Speaker", *(f"1,5;{name}" for name in who)],
}


@pytest.mark.parametrize("labels", [*LABELS, "npy"])
def test_a_matrix_and_its_labels_give_each_row_to_its_speaker(tmp_path, labels):
    who = [f"00{n % 10}" for n in range(30)]
    matrix = np.column_stack([np.arange(30) % 10, np.arange(30), np.ones(30)])
    if labels == "npy":
        np.savetxt(files := tmp_path / "matrix.csv", matrix, delimiter=",")
        np.save(named := tmp_path / "labels.npy", who)
    else:
        np.save(files := tmp_path / "matrix.npy", matrix)
        named = write(tmp_path, labels=LABELS[labels](who)) / "labels"
    assert "--vectors xvector.scp" in tool("import_matrix", files, named, tmp_path / "out")
    found = everyone(tmp_path / "out", "xvector.scp")
    vectors = read_vectors(found, "xvector.scp")
    assert [u.speaker for u in found] == [f"00{first:.0f}" for first in vectors[:, 0]]
    assert sorted(vectors[:, 1]) == list(range(30))


@pytest.mark.parametrize(
    ("matrix", "labels", "message"),
    [
        (np.ones((3, 4)), "aabb", "4 labels, and the matrix has 3 rows. Transpose"),
        (np.ones((4, 3)), "abcd", "no label .* comes twice"),
        (np.diag([1, 1, np.nan, 1]), "aabb", "row 3 of the matrix, on line 3 of the labels"),
    ],
)
def test_a_matrix_that_does_not_fit_its_labels_is_refused(tmp_path, matrix, labels, message):
    np.save(tmp_path / "matrix.npy", matrix)
    with pytest.raises(InputError, match=message):
        tool("import_matrix", tmp_path / "matrix.npy", write(tmp_path, labels=labels) / "labels", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("row", ["0.5,-2", "0.5, -2", "0.5 -2", '"0.5","-2"', "0,5;-2", "0,5\t-2,0"])
def test_a_matrix_as_text_reads_the_same_however_it_was_saved(tmp_path, row):
    assert read_matrix(write(tmp_path, text=[row] * 3) / "text").tolist() == [[0.5, -2]] * 3


def test_a_column_of_row_numbers_is_not_taken_for_a_dimension(tmp_path):
    with pytest.raises(InputError, match="just counts the rows"):
        read_matrix(write(tmp_path, text=[f"{n},0.5,-2" for n in range(3)]) / "text")


def test_joined_directories_keep_their_corpora_apart(tmp_path):
    for name, more in (("a/train", {}), ("b/train", {}), ("c/train", {"spk2corpus": ["c swbd"]})):
        write(tmp_path / name, wav_scp=[f"{name[0]}1 x.wav"], utt2spk=[f"{name[0]}1 {name[0]}"], **more)
    tool("combine_data", tmp_path / "out", *(tmp_path / name / "train" for name in "abc"))
    assert table(tmp_path / "out/spk2corpus") == {"a": "a/train", "b": "b/train", "c": "swbd"}


def test_exported_cuts_share_no_audio_with_what_they_can_be_tested_against(voices, tmp_path):
    keys = {"v0-0": "once", "v1-0": "twice", "v1-1": "twice"}
    given = write(
        tmp_path / "given",
        wav_scp=[f"{key} {voices}/wav/{key}.wav" for key in keys],
        utt2spk=[f"{key} {speaker}" for key, speaker in keys.items()],
    )
    tool("export_cuts", given, tmp_path / "out", "--duration", 10, "--training", "--cut-by", "clock")
    cuts = {u.id: u for u in utterances(tmp_path / "out")}
    short, rest = (soundfile.read(cuts[f"v0-0-{name}"].entry)[0] for name in ("10s", "rest"))
    np.testing.assert_array_equal(np.append(short, rest), soundfile.read(voices / "wav/v0-0.wav")[0])
    assert "v0-0" not in cuts
    assert (cuts["v1-0-10s"].original, cuts["v1-0-10s"].conversation) == ("v1-0", cuts["v1-0"].conversation)


def test_the_data_tools_mend_copies_and_never_the_original(voices, tmp_path):
    sound = voices / "wav/v0-0.wav"
    bad = write(
        tmp_path / "bad",
        wav_scp=[f"b {sound}", f"a {sound}", f"a {sound}", "c gone.wav"],
        utt2spk=["d y", "c x", "b x", "a y"],
        text=["a hello", "c bye"],
    )
    before = {path: path.read_bytes() for path in bad.iterdir()}
    assert "3 faults" in run("utils/validate_data_dir.py", bad, status=2).said
    run("utils/fix_data_dir.py", bad, tmp_path / "fixed")
    assert (tmp_path / "fixed/spk2utt").read_text() == "x b\ny a\n"
    assert table(tmp_path / "fixed/text") == {"a": "hello"}
    assert len((tmp_path / "fixed/dropped.txt").read_text().splitlines()) == 2
    assert {path: path.read_bytes() for path in bad.iterdir()} == before

    clash = write(tmp_path / "clash", wav_scp=[f"a {sound}"], utt2spk=["a z"])
    assert (
        "'a' is 'z' here and 'y' before"
        in run("utils/combine_data.py", tmp_path / "no", tmp_path / "fixed", clash, status=2).said
    )
    run(
        "utils/subset_data_dir.py",
        tmp_path / "fixed",
        tmp_path / "one",
        "--spk-list",
        write(tmp_path, chosen=["x"]) / "chosen",
    )
    assert table(tmp_path / "one/wav.scp") == {"b": str(sound)}


def test_sre10_lists_come_from_files_in_nists_format(tmp_path):
    corpus = tmp_path / "eval"
    write(corpus / "data/phonecall/tel", **{f"{name}.sph": [] for name in ("aaa", "bbb", "ccc")})
    write(corpus / "data/10sec", **{f"{name}.sph": [] for name in ("xxx", "yyy")})
    write(
        corpus / "train",
        **{"8conv.trn": ["101 m phonecall/tel/aaa.sph:A phonecall/tel/bbb.sph:B", "102 f phonecall/tel/ccc.sph:A"]},
    )
    write(
        corpus / "trials",
        **{"8conv-10sec.ndx": ["101 m 10sec/xxx.sph:B", "101 m 10sec/yyy.sph:A", "102 f 10sec/xxx.sph:A"]},
    )
    key = [
        "101,xxx,b,target,Y,N,N,N,N,Y,N,N,N,N",
        "101,yyy,a,nontarget,Y,N,N,N,N,Y,N,N,N,N",
        "102,xxx,a,target,Y,Y,N,N,N,N,N,N,N,N",
    ]
    write(corpus / "keys", **{"8conv-10sec.trialkey.csv": key})
    run("local/make_sre10.py", corpus, tmp_path / "out")
    assert (tmp_path / "out/trials").read_text() == "101 xxx_B target\n101 yyy_A nontarget\n"
    found = [(u.speaker, u.entry[-7:], u.channel, u.sex) for u in utterances(tmp_path / "out/enroll")]
    assert found == [("101", "aaa.sph", 0, "m"), ("101", "bbb.sph", 1, "m")]
    assert [(u.id, u.channel) for u in utterances(tmp_path / "out/test")] == [("xxx_B", 1), ("yyy_A", 0)]
    (corpus / "data/10sec/xxx.sph").unlink()
    assert "no file" in run("local/make_sre10.py", corpus, tmp_path / "again", status=2).said
