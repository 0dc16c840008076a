import shutil

import numpy as np
import pytest
import soundfile
from helpers import run, table, write

from synthetic.voices import Voice
from twinvox.data.importing.turns import Turn, without_overlap
from twinvox.errors import Faults, InputError
from twinvox.io.datadir import read_data_dir
from twinvox.io.spreadsheet import decimal_mark, parse_time, read_sheet
from twinvox.io.tsv import read_tsv


def utterances(folder):
    found = read_data_dir(folder, faults := Faults(), folder)
    assert not faults
    return found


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


@pytest.mark.parametrize(
    "text",
    [
        "path,speaker,start\na b.wav,007,1.5\n",
        "\ufeffCalls of May\r\n\r\nSpeaker ID;Notes;PATH;Start (s)\r\n;;;\r\n007;x;a b.wav;1,5",
        'file\tspeaker\tstart\n"a b.wav"\t="007"\t0:01.5\n',
        'sep=,\n"Path", "Speaker", "Start"\n"a b.wav", "007", "1,5"\n',
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    (line,) = read_sheet(tmp_path / "a.csv")
    start = parse_time(line.cells["start"], decimal_mark([line.cells["start"]]))
    assert (line.cells["path"], line.cells["speaker"], start) == ("a b.wav", "007", 1.5)


def test_an_ambiguous_sheet_is_refused(tmp_path):
    with pytest.raises(ValueError, match="fraction or thousands"):
        parse_time("1,234", decimal_mark(["1,234"]))
    assert parse_time("1,234", decimal_mark(["1,234", "0,5"])) == 1.234
    assert parse_time("1,234", decimal_mark(["1,234", "0.5"])) == 1234
    with pytest.raises(InputError, match="line 2: more cells"):
        list(read_sheet(write(tmp_path, sheet=["path,speaker,start", "a.wav,x,1,5"]) / "sheet"))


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


def test_overlap_crosstalk_and_ringing_stay_out_of_a_calls_turns(tmp_path):
    time = np.arange(24 * 8000) / 8000
    agent = Voice.draw(0).speak(24, 0, 8000) * ((time > 4) & (time < 16))
    customer = Voice.draw(1).speak(24, 1, 8000) * (time > 12)
    ringing = 0.1 * np.sin(2 * np.pi * 425 * time) * (time < 4) * (time % 2 < 1)
    call = np.column_stack([agent + 0.05 * customer, customer + 0.05 * agent + ringing])
    (tmp_path / "calls").mkdir()
    soundfile.write(tmp_path / "calls/c.wav", call + 1e-4 * np.random.default_rng(0).standard_normal(call.shape), 8000)
    soundfile.write(tmp_path / "calls/mono.wav", agent, 8000)
    assert (
        "--sample-rate 8000"
        in run("utils/import_calls.py", tmp_path / "calls", tmp_path / "out", "--customer-channel", "B").said
    )
    for channel, (first, last) in enumerate([(4, 12), (16, 24)]):
        turns = [u for u in utterances(tmp_path / "out") if u.channel == channel]
        assert all(first - 0.5 < u.start and u.end < last + 0.5 and u.agent == (channel == 0) for u in turns)
        assert sum(u.end - u.start for u in turns) > 6.5
    assert [row["why"] for row in read_tsv(tmp_path / "out/skipped.tsv")] == ["not two-channel"]


def test_a_diarizers_overlaps_are_left_out():
    turns = [Turn("a", 0, 0, 5), Turn("b", 0, 4, 9), Turn("b", 0, 8, 12), Turn("a", 0, 10, 11)]
    assert without_overlap(turns) == [Turn("a", 0, 0, 4), Turn("b", 0, 5, 10), Turn("b", 0, 11, 12)]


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
