import json
import os
import runpy
import shlex
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import soundfile

from synthetic.conversations import World
from twinvox.data.from_arrays import training_set
from twinvox.errors import Faults
from twinvox.evaluation.metrics import Roc
from twinvox.features.mfcc import Mfcc
from twinvox.io import ark
from twinvox.io.datadir import read_data_dir
from twinvox.io.tsv import read_tsv

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = os.environ | {"TWINVOX_PYTHON": sys.executable, "HF_HUB_OFFLINE": "1"}
SMALL = ["--num-gauss", 16, "--ivector-dim", 12, "--ubm-frames", 8000, "--lda-dim", 8, "--places", 0, "--nj", 1]


def need(found, what):
    if not found:
        (pytest.fail if os.environ.get("TWINVOX_NO_SKIPS") else pytest.skip)(f"needs {what}")
    return found


def run(script, *words, status=0, cwd=ROOT, **more):
    """Runs a command as a user would. Whatever happens, it must not be a traceback."""
    command = [str(ROOT / script), *map(str, words)]
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, **{"env": ENVIRONMENT} | more)
    said = result.stdout + result.stderr
    assert "Traceback" not in said, said
    assert "Warning" not in said, said
    assert status is None or result.returncode == status, said
    result.said = said
    return result


def tool(name, *words):
    """What a script of utils/ prints, when run in this process, which is quicker. Its InputError is raised."""
    with patch.object(sys, "argv", [name, *map(str, words)]), redirect_stdout(said := StringIO()):
        runpy.run_path(str(ROOT / f"utils/{name}.py"))["main"]()
    return said.getvalue()


def utterances(folder, content="wav.scp"):
    found = read_data_dir(folder, faults := Faults(), folder, content)
    assert not faults
    return found


def recipe(*words, **more):
    return run("run.sh", *words, **more)


def twinvox(*words, **more):
    return run(sys.executable, "-m", "twinvox", *words, **more)


def follow(advice, *words, **more):
    """Runs the command that an importer printed last."""
    return run(*shlex.split(advice.stdout.splitlines()[-1]), *words, **more)


def lists(folder, names=("train", "enroll", "test", "trials")):
    return [word for name in names for word in (f"--{name.replace('_', '-')}", folder / name)]


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / name.replace("_scp", ".scp")).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return folder


def table(path):
    return dict(line.split(maxsplit=1) for line in path.read_text(encoding="utf-8").splitlines())


def scores(exp, system, condition="full"):
    lines = (exp / "scores" / system / condition).read_text(encoding="utf-8").splitlines()
    return {(model, test): float(score) for model, test, score in map(str.split, lines)}


def all_scores(exp):
    return {str(path.relative_to(exp)): path.read_text() for path in sorted(exp.glob("scores/*/*"))}


def assert_close_scores(first, second, tolerance):
    assert all_scores(first).keys() == all_scores(second).keys() != set()
    for path in first.glob("scores/*/*"):
        ours, theirs = (np.array(list(scores(exp, *path.parts[-2:]).values())) for exp in (first, second))
        assert np.abs(ours - theirs).max() <= tolerance * ours.std(), path


def results(exp, column="eer"):
    return {(row["system"], row["condition"]): float(row[column]) for row in read_tsv(exp / "results.tsv")}


def stamps(exp):
    """When each output was last built. Its scp files do not tell, since they follow an experiment that is copied."""
    records = {
        path.stem.replace("+", "/"): json.loads(path.read_text()) for path in exp.glob(".twinvox/records/*.json")
    }
    return {
        name: [(exp / file).stat().st_mtime_ns for file in record["files"] if not file.endswith(".scp")]
        for name, record in records.items()
    }


def redone(exp, before):
    return {name for name, stamp in stamps(exp).items() if before.get(name) != stamp}


def write_vectors(folder, vectors, speakers, **tables):
    """A --vectors directory, with the vectors both as xvector.scp and as vectors.npz."""
    folder.mkdir(parents=True)
    with ark.ArkWriter(folder / "xvector.ark") as archive:
        places = [f"{key} {folder}/{archive.write(key, np.float32(vector))}" for key, vector in vectors.items()]
    np.savez(folder / "vectors.npz", **{key: np.float32(vector)[None, None] for key, vector in vectors.items()})
    columns = {"utt2spk": speakers} | tables
    lines = {name: [f"{key} {value}" for key, value in zip(vectors, own, strict=True)] for name, own in columns.items()}
    return write(folder, xvector_scp=places, **lines)


def eer(matrix, enrol_speakers, test_speakers):
    return 100 * Roc(matrix.ravel(), (enrol_speakers[:, None] == test_speakers).ravel()).eer


def pseudo_embeddings(folder):
    """Stands in for a user's extractor: each file's mean cepstra, saved as vectors.npz."""
    mfcc = Mfcc(16000, 20, 24, 20, -400)
    sounds = {key: soundfile.read(path)[0] for key, path in table(folder / "wav.scp").items()}
    np.savez(folder / "vectors.npz", **{key: mfcc.cepstra(mfcc.power(own)).mean(axis=0) for key, own in sounds.items()})


def world_with_supervectors(seed, speakers=48):
    """A synthetic training set. Each speaker has three calls of four vectors, with global and local labels."""
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(speakers), 12)
    calls, seconds = np.arange(len(who)) // 4, np.tile([60.0, 40, 10, 5], 3 * speakers)
    training = training_set(World.draw(0, 20).speak(who, calls, rng).vectors, who, seconds, calls)
    supervectors = np.int8(10 * (rng.standard_normal((speakers, 200))[who] + 2 * rng.standard_normal((len(who), 200))))
    embeddings, labels = replace(training.embeddings, supervectors=supervectors), training.labels
    return replace(training, embeddings=embeddings, labels=replace(labels, local=labels.side))
