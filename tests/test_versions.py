"""A step whose results change must raise its VERSION, or finished experiments would keep the old ones.

tests/saved/steps.json sums up each output of five tiny runs. After raising a version, record them anew:

    TWINVOX_RECORD_STEPS=1 tests/run.sh -n 0 tests/test_versions.py
"""

import json
import os
import re

import numpy as np
import pytest
from helpers import ROOT, SMALL, lists, recipe, write
from networks import write_network

from twinvox.io import ark
from twinvox.workflow.experiment import Experiment

RECORD = ROOT / "tests/saved/steps.json"
EVALUATION = ("enroll", "test", "trials")
ROUNDING = 2e-3
NOT_RESULTS = (".scp", ".key", ".pdf", ".wav", ".onnx", "audio.jsonl", "model.json")  # these hold paths or digests


def write_cepstra(folder, speakers, takes, frames):
    """Synthetic, with given decisions: a VAD's can differ by a frame between processors, which EM magnifies."""
    folder.mkdir(parents=True)
    phones, tables = (
        3 * np.random.default_rng(0).standard_normal((8, 8)),
        {"feats_scp": [], "vad_scp": [], "utt2spk": []},
    )
    with ark.ArkWriter(folder / "all.ark") as archive:
        for speaker in speakers:
            voice = phones + np.random.default_rng([1, speaker]).standard_normal((8, 8))
            for take in takes:
                rng, key = np.random.default_rng([2, speaker, take]), f"s{speaker}-{take}"
                cepstra = (voice + rng.standard_normal((8, 8)))[rng.integers(8, size=frames // 10).repeat(10)]
                cepstra += rng.standard_normal((frames, 8))
                tables["feats_scp"].append(f"{key} {folder}/{archive.write(key, np.float32(cepstra))}")
                tables["vad_scp"].append(f"{key} {folder}/{archive.write(key, np.float32(np.arange(frames) % 9 > 0))}")
                tables["utt2spk"].append(f"{key} s{speaker}")
    write(folder, **tables)


def from_audio(voices, folder):
    given = ["--train", voices / "enroll", *lists(voices, EVALUATION), "--test-durations", 3]
    return [*given, "--num-gauss", 2, "--ivector-dim", 2, "--stop-stage", 3]


def from_features(voices, folder):
    write_cepstra(folder / "train", range(12), (0, 1), 2500)
    write_cepstra(folder / "local_train", range(20, 28), (0,), 4500)
    write_cepstra(folder / "enroll", range(30, 36), (0,), 1500)
    write_cepstra(folder / "test", range(30, 36), (1, 2), 400)
    pairs = [(model, test, take) for model in range(30, 36) for test in range(30, 36) for take in (1, 2)]
    write(folder, trials=[f"s{m} s{t}-{take} {'non' * (m != t)}target" for m, t, take in pairs])
    given = [*lists(folder, ("train", "local_train", *EVALUATION)), "--feats", "feats.scp", "--vad", "vad.scp"]
    return [*given, *SMALL, "--num-gauss", 8, "--long-duration", 20]


def with_a_model(voices, folder):
    return ["--model", ROOT / "tests/saved/model-2", *lists(voices, EVALUATION), "--stop-stage", 6]


def with_a_network(voices, folder):
    given = ["--train", voices / "enroll", *lists(voices, EVALUATION), "--test-durations", 3, "--cut-by", "clock"]
    return [
        *given,
        "--extractor",
        write_network(folder / "toy.onnx"),
        "--precision",
        "float32",
        "--places",
        9,
        "--stop-stage",
        8,
    ]


def from_vectors(voices, folder):
    write(folder / "both", utt2spk=["a x", "b y"], utt2dur=["a 3", "b 20"])
    np.savez(folder / "both/v.npz", a=[1.0, 2], b=[3.0, 5])
    write(folder, trials=["x b"])
    given = ["--enroll", folder / "both", "--test", folder / "both", "--trials", folder / "trials"]
    return [*given, "--vectors", "v.npz", "--stop-stage", 0]


def numbers_in(path):
    if path.suffix == ".ark":
        return np.concatenate([np.ravel(matrix) for _, matrix in ark.read_archive(path)], dtype=float)
    if path.suffix == ".npy":
        return np.load(path).astype(float)
    if path.suffix == ".html":  # its figures are those of results.tsv, so the number of its cells stands for it
        return np.array([len(re.findall("<(p|td|img)", path.read_text()))], float)
    return np.array(re.findall(r"-?\d+\.?\d*(?:e-?\d+)?", path.read_text()), float)


def summary(exp, output):
    """A few figures that any real change moves. They ignore signs, as an eigenvector's is arbitrary."""
    files = sorted(name for name in exp.record(output)["files"] if not name.endswith(NOT_RESULTS))
    figures = []
    for name in files:
        sizes = np.log1p(np.abs(np.nan_to_num(numbers_in(exp / name), posinf=0)))
        weights = np.random.default_rng(0).random(len(sizes)) ** 8
        figures += [len(sizes), sizes.sum(), weights @ sizes, weights @ sizes**2]
    return [float(f"{figure:.6g}") for figure in figures]


def lineage(exp, output):
    """The sum of the versions behind an output. It rises whenever any of them does."""
    record = exp.record(output) or exp.record("data") | {"inputs": {}}
    own = record["version"] + record["settings"].get("system_version", 0)
    return own + sum(lineage(exp, source) for source in record["inputs"])


def same(figures, recorded):
    return figures == pytest.approx(recorded, rel=ROUNDING, abs=ROUNDING)


@pytest.mark.parametrize("options", [from_audio, from_features, with_a_model, with_a_network, from_vectors])
def test_results_do_not_change_unless_a_version_does(options, voices, tmp_path):
    recipe(*options(voices, tmp_path), "--nj", 1, "--exp", tmp_path / "exp")
    exp, everything = Experiment(tmp_path / "exp"), json.loads(RECORD.read_text())
    found = {name: [lineage(exp, name), *summary(exp, name)] for name in exp.outputs()}
    recorded = everything.get(options.__name__, {})

    kept_its_version = [name for name in found if name in recorded and found[name][0] == recorded[name][0]]
    changed = [name for name in kept_its_version if not same(found[name], recorded[name])]
    assert not changed, "raise VERSION in the first step whose results have changed"
    if os.environ.get("TWINVOX_RECORD_STEPS"):
        text = json.dumps(everything | {options.__name__: found}, indent=1)
        RECORD.write_text(re.sub(r"\n {2,3}(?=[\d\]])", "", text) + "\n")
    else:
        assert set(kept_its_version) == set(found) == set(recorded), "record the results anew, as this file's top says"
