"""The manual's commands and examples run, and its links and limits are true."""

import re
import shlex
import shutil

import numpy as np
import soundfile
from helpers import ROOT, SMALL, pseudo_embeddings, results, run, scores, table, write

from studies.calls import RATE, converse
from synthetic.voices import Voice
from twinvox import limits
from twinvox.io.tsv import read_tsv
from twinvox.recipe.settings import OPTIONS, flag
from twinvox.systems import SYSTEMS

OWN_DATA = (ROOT / "docs/your-own-data.md").read_text()


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def lay_out_inputs(folder, voices):
    rows = ["path,speaker"]
    for key, path in table(voices / "train/wav.scp").items():
        (speaker := folder / "recordings" / key.split("-")[0]).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, speaker)
        rows.append(f"recordings/{speaker.name}/{key}.wav,{speaker.name}")
    (folder / "cv").mkdir()
    (folder / "cv/clips").symlink_to(voices / "wav")
    write(
        folder / "cv",
        **{"validated.tsv": ["client_id\tpath", *(f"c{n // 2}\tv{n // 2}-{n % 2}.wav" for n in range(4))]},
    )
    np.save(folder / "vectors.npy", np.eye(4))
    for name in ("calls", "mono", "meetings"):
        (folder / name).mkdir()
    for call in range(14):
        sides = (Voice.draw(voice).speak(30, 2 * call + side, RATE) for side, voice in enumerate((call % 2, 10 + call)))
        soundfile.write(folder / f"calls/{call}.wav", converse(*sides, np.random.default_rng(call)), RATE)
    soundfile.write(folder / "mono/0.wav", soundfile.read(folder / "calls/0.wav")[0].sum(axis=1), RATE)
    shutil.copy(voices / "wav/v0-0.wav", folder / "meetings/monday.wav")
    write(
        folder,
        **{
            "sheet.csv": rows,
            "labels.txt": "aabb",
            "meetings.rttm": ["SPEAKER monday 1 0 9 <NA> <NA> a", "SPEAKER monday 1 9 9 <NA> <NA> b"],
        },
    )


def test_every_command_of_your_own_data_runs(voices, tmp_path):
    lay_out_inputs(tmp_path, voices)
    for line in "".join(blocks(OWN_DATA, "sh")).replace("\\\n", "").splitlines():
        script, *words = shlex.split(line, comments=True)
        for folder in (tmp_path / "data/cuts").iterdir() if "--vectors" in words else ():
            pseudo_embeddings(folder)
        run(script, *words, *(SMALL if script == "./run.sh" else ()), cwd=tmp_path)

    exp, data = tmp_path / "exp", tmp_path / "data"
    assert {system for system, _ in results(exp / "mine")} == set(SYSTEMS) - {"plda-local", "plda-pooled"}
    assert (
        list(scores(exp / "again", "best", "3s"))
        == list(scores(exp / "mine", "best"))
        == list(scores(exp / "vectors", "twin"))
    )
    assert {row["trials"] for row in read_tsv(exp / "calls/results.tsv")} == {"held-out-same-recording"}
    assert results(exp / "calls")["best", "10s"] < 35
    assert "same recording" in (exp / "calls/report.html").read_text()
    assert all("-B-" in line.split()[1] for line in (exp / "calls/data/held_out/trials_10s").read_text().splitlines())
    assert set(table(data / "mono/utt2spk").values()) == {"0-speaker1", "0-speaker2"}
    more = table(data / "more/wav.scp")
    assert len(set(table(data / "more/utt2spk").values())) == 3 * 8
    assert {round(soundfile.info(more[key]).duration * 0.9) for key in more if key.startswith("speed0.9-")} == {30}
    assert table(data / "joined/utt2spk") == table(data / "few/utt2spk")
    assert {soundfile.info(path).duration < 6 for path in table(data / "cuts/test/wav.scp").values()} == {True}


def test_the_python_examples_run(finished, voices, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(finished / "model", "exp/libri/model")
    for name, key in (("monday", "v30-0"), ("friday", "v30-1")):
        shutil.copy(voices / f"wav/{key}.wav", f"{name}.wav")
    shutil.copy("monday.wav", "call.wav")
    names = {}
    exec("".join(blocks((ROOT / "docs/python.md").read_text(), "python")), names)
    assert abs(names["verdict"].llr - scores(finished, "best")["v30", "v30-1"]) < 0.01
    assert names["scores"].shape == (20, 80)


def test_links_lead_somewhere_and_options_exist():
    known = {flag(name) for name in OPTIONS} | {"--help"}
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]:
        text = page.read_text().replace("\\\n", "")
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            if anchor:
                headings = re.findall("^#+ (.*)", linked.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings], (page, anchor)
        for command in re.findall(r"\./run\.sh [^`\n#]*", text):
            assert set(re.findall(r"--[\w-]+", re.sub(r'"[^"]*"', "", command))) <= known, command


def test_the_stated_limits_are_the_real_ones():
    stated = OWN_DATA.partition("## Limits")[2].replace("2²⁹", f"{2**29:,}")
    assert all(f" {value:,} " in stated for name, value in vars(limits).items() if name.isupper())
