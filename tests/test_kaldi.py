"""Against Kaldi's own programs."""

import io
import shutil
import subprocess

import numpy as np
import pytest
from helpers import SMALL, lists, recipe, results, scores, table, twinvox, write

from twinvox.evaluation.metrics import Roc
from twinvox.io import ark


@pytest.fixture
def call(kaldi, tmp_path):
    def run(program, *words, text=None):
        command = [kaldi / program, *map(str, words)]
        return subprocess.run(command, input=text, capture_output=True, text=True, check=True, cwd=tmp_path).stdout

    return run


def from_text(text):
    records = (record.split("[") for record in text.split("]")[:-1])
    return {key.strip(): np.loadtxt(io.StringIO(values)) for key, values in records}


@pytest.mark.parametrize(
    ("program", "scp"),
    [
        ("copy-feats", "mfcc/test/feats.scp"),
        ("copy-feats", "mfcc/test_3s/feats.scp"),
        ("copy-vector", "vad/test_3s/vad.scp"),
        ("copy-feats", "feats/test_3s/feats.scp"),
        ("copy-matrix", "ali/test_3s/post.scp"),
        ("copy-vector", "ivectors/ivector/test/ivector.scp"),
        ("copy-matrix", "ivectors/ivector/test/supervector.scp"),
    ],
)
def test_kaldi_reads_our_tables(call, finished, program, scp):
    theirs, places = from_text(call(program, f"scp:{finished / scp}", "ark,t:-")), table(finished / scp)
    assert len(theirs) == len(places) == 12
    for key, place in places.items():
        np.testing.assert_allclose(theirs[key], ark.read(place, finished).squeeze(), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    "name", ["ubm/final.ark", "backend/twin/final.ark", "model/extractor.ark", "model/backend.ark"]
)
def test_kaldi_reads_our_parameters(call, finished, name):
    theirs = from_text(call("copy-matrix", f"ark:{finished / name}", "ark,t:-"))
    for key, matrix in ark.read_archive(finished / name):
        np.testing.assert_allclose(theirs[key].ravel(), matrix.ravel(), rtol=1e-5, atol=1e-30)


@pytest.mark.parametrize("form", ["CM", "CM2", "CM3", "text", "double"])
def test_we_read_every_form_of_kaldis_with_ranges(call, tmp_path, form):
    with ark.ArkWriter(tmp_path / "in.ark") as archive:
        archive.write("u", np.random.default_rng(0).standard_normal((30, 5)))
    method = {"CM": 2, "CM2": 3, "CM3": 5}.get(form)
    compress = ["--compress=true", f"--compression-method={method}"] if method else []
    call("copy-feats", *compress, "ark:in.ark", f"ark,scp{',t' * (form == 'text')}:out.ark,out.scp")
    assert not method or f"B{form} ".encode() in (tmp_path / "out.ark").read_bytes()[:10]
    place = "in.ark:2" if form == "double" else table(tmp_path / "out.scp")["u"]
    for part in ("", "[10:19]", "[10:19,0:1]", "[:,2:4]"):
        write(tmp_path, part_scp=[f"u {place}{part}"])
        np.testing.assert_allclose(
            ark.read(place + part, tmp_path), from_text(call("copy-feats", "scp:part.scp", "ark,t:-"))["u"], atol=1e-5
        )


def test_compute_eer_agrees(call, finished, voices):
    target = np.array([line.endswith(" target") for line in (voices / "trials").read_text().splitlines()])
    rng = np.random.default_rng(0)
    many = rng.random(20000) < 0.1
    drawn = rng.standard_normal(20000) + 2 * many
    cases = [
        (list(scores(finished, "plda").values()), target, results(finished)["plda", "full"]),
        (drawn, many, 100 * Roc(drawn, many).eer),
    ]
    for values, labels, ours in cases:
        text = "".join(
            f"{value} {'target' if label else 'nontarget'}\n" for value, label in zip(values, labels, strict=True)
        )
        assert float(call("compute-eer", "-", text=text)) == pytest.approx(ours, abs=100 / labels.sum() + 0.01)


def test_directories_with_kaldis_features_and_decisions_work_as_they_are(call, voices, tmp_path):
    for name in ("train", "enroll", "test"):
        folder = shutil.copytree(voices / name, tmp_path / name)
        call("compute-mfcc-feats", "--num-ceps=20", f"scp:{folder}/wav.scp", "ark:raw.ark")
        call("copy-feats", "--compress=true", "ark:raw.ark", f"ark,scp:{name}.ark,{folder}/feats.scp")
        call(
            "compute-vad",
            "--vad-energy-mean-scale=0.7",
            f"scp:{folder}/feats.scp",
            f"ark,scp:{name}.vad,{folder}/vad.scp",
        )
    shutil.copy(voices / "trials", tmp_path)
    common = [*lists(tmp_path), *SMALL, "--vad", "vad.scp", "--systems", "best"]
    recipe(*common, "--exp", "audio", "--stop-stage", 2, cwd=tmp_path)
    for key, place in table(tmp_path / "test/vad.scp").items():  # our frames line up with Kaldi's
        np.testing.assert_array_equal(
            ark.read(table(tmp_path / "audio/vad/test/vad.scp")[key], tmp_path), ark.read(place, tmp_path)
        )
    for name in ("train", "enroll", "test"):
        (tmp_path / name / "wav.scp").unlink()
    recipe(*common, "--feats", "feats.scp", "--exp", "ready", cwd=tmp_path)
    assert results(tmp_path / "ready")["best", "full"] < 30
    sound = voices / "wav/v30-0.wav"
    again = [*lists(tmp_path, ("enroll", "test", "trials")), "--feats", "feats.scp", "--vad", "vad.scp"]
    recipe("--model", "ready/model", *again, "--exp", "again", cwd=tmp_path)
    assert scores(tmp_path / "again", "best") == pytest.approx(scores(tmp_path / "ready", "best"), abs=0.01)
    assert "cannot take audio" in twinvox("compare", "--model", tmp_path / "ready/model", sound, sound, status=2).said
