"""Whole runs on synthetic voices."""

import json
import shutil

import numpy as np
import pytest
import soundfile
from helpers import (
    ROOT,
    SMALL,
    all_scores,
    assert_close_scores,
    lists,
    recipe,
    redone,
    results,
    run,
    scores,
    stamps,
    table,
    write,
)

from twinvox.data.cuts import TILES
from twinvox.evaluation.bootstrap import speaker_draws
from twinvox.evaluation.metrics import Roc
from twinvox.io.shards import Table
from twinvox.io.tsv import read_tsv
from twinvox.recipe.cut_tables import AlignedFrames
from twinvox.recipe.extraction.ivectors import load_ivector_extractor
from twinvox.systems import SYSTEMS
from twinvox.workflow.experiment import Experiment


def test_a_run_leaves_what_the_manual_says(finished, voices):
    trials = [tuple(line.split()[:2]) for line in (voices / "trials").read_text().splitlines()]
    assert set(results(finished)) == {(name, condition) for name in SYSTEMS for condition in ("full", "3s")}
    assert all(list(scores(finished, *key)) == trials for key in results(finished))
    assert set(results(finished, "targets").values()) == {12}
    assert results(finished)["best", "full"] < 25
    assert [row["stage"] for row in read_tsv(finished / "timing.tsv")] == list(map(str, range(11)))
    assert {row["sex"] for row in read_tsv(finished / "tables/by_sex.tsv")} == {"m", "f"}
    assert list(table(finished / "data/train/utt2spk")) == sorted(table(finished / "data/train/utt2spk"))
    assert (
        len(table(finished / "data/test_3s/segments"))
        == len(table(finished / "ivectors/ivector/test_3s/ivector.scp"))
        == 12
    )
    assert (finished / "figures/det.pdf").read_bytes().startswith(b"%PDF")


def test_the_intervals_in_results_are_those_of_resampling_speakers_by_hand(finished):
    for system, condition in (("plda", "3s"), ("cosine", "full")):
        found = scores(finished, system, condition)
        values, (models, tests) = (
            np.array(list(found.values())),
            np.array([[int(name[1:3]) - 30 for name in pair] for pair in found]).T,
        )
        target, eers = models == tests, []
        for draws in speaker_draws(6).T.astype(int):
            rows = np.repeat(np.arange(len(values)), draws[models] * np.where(target, 1, draws[tests]))
            eers += [] if target[rows].all() else [100 * Roc(values[rows], target[rows]).eer]
        reported = [results(finished, column)[system, condition] for column in ("eer_low", "eer_high")]
        assert reported == pytest.approx(np.quantile(eers, [0.025, 0.975]), abs=0.01)
        assert reported[1] > reported[0]


def test_a_training_cut_is_embedded_by_an_extractor_that_has_not_seen_its_fold(finished):
    side = json.loads((finished / "data/train/sides.jsonl").read_text().splitlines()[0])
    key, settings = (TILES, f"{side['id']}-0000"), json.loads((finished / "model/model.json").read_text())["extractor"]
    stored, exp = Table(finished / "ivectors/ivector", "ivector")[key], Experiment(finished)
    matching = []
    for archive in sorted((finished / "extractor/cross-fitted").iterdir()):
        extractor = load_ivector_extractor(exp, settings, str(archive))
        ((_, embedding),) = extractor.embed_aligned([(key, AlignedFrames(exp).of([key]))])
        matching += [archive.stem] * np.allclose(embedding.vector, stored, atol=1e-4)
    assert matching == [f"fold{side['fold']}"]


def test_other_jobs_a_foreign_runner_and_hostile_paths_give_the_same_scores(finished, options, checkout, tmp_path):
    """The runner pastes its arguments into a shell line, as Kaldi's do."""
    write(
        checkout,
        paste=[
            "#!/bin/sh",
            'jobs=${1#JOB=1:} log=$2; shift 2; for n in $(seq "$jobs"); do',
            'sh -c "$(echo "$* >$log 2>&1" | sed "s/JOB/$n/g")"; done',
        ],
    )
    (checkout / "paste").chmod(0o755)
    exp = tmp_path / 'my "exp" $(touch ran); é'
    write(exp, notes=["mine"])
    run(checkout / "run.sh", *options, "--exp", exp.name, "--nj=1", "--stop-stage=4", "--cmd", "./paste", cwd=tmp_path)
    run(checkout / "run.sh", "--exp", exp, "--nj=1", "--stop-stage=5", cwd="/")
    run(checkout / "run.sh", "--exp", exp, "--nj=2", "--cmd", "./utils/run.py")
    assert_close_scores(finished, exp, 0.01)
    assert (exp / "notes").read_text() == "mine\n"
    assert not list(tmp_path.rglob("ran"))


def test_plda_local_does_not_change_when_global_labels_are_scrambled(exp, voices, tmp_path):
    scrambled = shutil.copytree(voices / "train", tmp_path / "train")
    labels = table(scrambled / "utt2spk")
    write(
        scrambled,
        utt2spk=[
            f"{key} {name}"
            for key, name in zip(labels, np.random.default_rng(0).permutation(list(labels.values())), strict=True)
        ],
    )
    # As in the papers' presets: cross-fitting and calibration have folds, which follow the global labels.
    published = [
        "--ivector-training",
        "published",
        "--scores",
        "raw",
        "--systems",
        "plda plda-local",
        "--stop-stage",
        9,
    ]
    recipe("--exp", exp, *published)
    before, others = all_scores(exp), lists(voices, ("local_train", "enroll", "test", "trials"))
    recipe("--train", scrambled, *others, *SMALL, "--test-durations", "full 3", "--exp", exp, *published)
    assert all_scores(exp)["scores/plda-local/3s"] == before["scores/plda-local/3s"]
    assert all_scores(exp)["scores/plda/3s"] != before["scores/plda/3s"]
    assert not (exp / "scores/twin").exists()


def test_a_moved_model_scores_voxceleb_style_lists_and_no_speech_is_no_evidence(finished, voices, tmp_path):
    model = shutil.copytree(finished / "model", tmp_path / "moved")
    soundfile.write(tmp_path / "silent.wav", np.zeros(32000), 16000)
    entries = {"v30-0": f"cat {voices}/wav/v30-0.wav |", "v30-1": f"{voices}/wav/v30-1.wav", "=<b>x": "silent.wav"}
    both = write(
        tmp_path / "both",
        wav_scp=[" ".join(pair) for pair in entries.items()],
        utt2spk=[f"{key} s{key}" for key in entries],
    )
    write(tmp_path, trials=["1 v30/0.wav v30/1.wav", "0 v30/0.wav =<b>x"])
    said = recipe(
        "--model",
        model,
        "--enroll",
        both,
        "--test",
        both,
        "--trials",
        "trials",
        "--test-durations",
        "full 9",
        "--exp",
        "x",
        "--nj",
        9,
        cwd=tmp_path,
    ).said
    expected = pytest.approx(scores(finished, "best")["v30", "v30-1"], abs=1e-3)
    assert scores(tmp_path / "x", "best") == {("v30/0.wav", "v30/1.wav"): expected, ("v30/0.wav", "=<b>x"): 0}
    assert "no speech" in said
    rows = {(row["what"], row["id"]): row["reason"] for row in read_tsv(tmp_path / "x/tables/left_out.tsv")}
    assert "no evidence" in rows["test", "'=<b>x"]
    assert "used whole" in rows["test_9s", "v30-1"]
    assert "=&lt;b&gt;x" in (tmp_path / "x/report.html").read_text()


def test_stage_0_lists_every_fault_and_damages_nothing(exp, voices, tmp_path):
    test, before = shutil.copytree(voices / "test", tmp_path / "test"), stamps(exp)
    (tmp_path / "short.wav").write_bytes((voices / "wav/v30-1.wav").read_bytes()[:9000])
    soundfile.write(tmp_path / "narrow.wav", np.ones(8000) / 9, 8000)
    entries = table(test / "wav.scp") | {"v30-1": "gone.wav", "v30-2": "short.wav", "v31-1": "narrow.wav"}
    write(test, wav_scp=[" ".join(pair) for pair in entries.items()])
    write(tmp_path, trials=[*(voices / "trials").read_text().splitlines(), "nobody v31-2 target"])
    said = recipe("--exp", exp, "--test", test, "--trials", "trials", cwd=tmp_path, status=2).said
    assert all(
        text in said for text in ("4 faults", "gone.wav", "cut short", "--sample-rate 8000", "line 73: 'nobody'")
    )
    assert not redone(exp, before)
    assert (exp / "results.tsv").exists()
    assert str(test) not in (exp / ".twinvox/options.json").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--num-gaus", 8], "Did you mean --num-gauss?"),
        (["--num-gauss", "many"], "whole number"),
        (["--stage"], "needs a value"),
        (["--systems", "twin magic"], "no system 'magic'"),
        (["--config", "bad.conf"], "bad.conf, line 2: unknown option '--lda'"),
        (["--config", "gone.conf"], "gone.conf"),
        (["--train", ".", "--enroll", "."], "--test and --trials"),
        (["--train", ".", "--vectors", "x.scp", "--test-durations", 3], "utils/export_cuts.py"),
        (["--corpus", "libri", "--corpus-dir", "."], "must hold LibriSpeech/"),
        (["--exp", "."], "is not the recipe's"),
        (["--enroll", ".", "--test", ".", "--trials", "."], "something to score with"),
        (["--model", ".", "--export", "twin"], "drop --export"),
        (["--export", "twine"], "no system 'twine'"),
        (["--stage", 3], "Start from --stage 0"),
    ],
)
def test_a_bad_option_gets_one_clear_error(tmp_path, words, message):
    write(tmp_path, **{"bad.conf": ["--nj=1", "--lda=3"], "results.tsv": ["mine"]})
    assert message in recipe("--exp", "x", *words, cwd=tmp_path, status=2).said
    assert (tmp_path / "results.tsv").read_text() == "mine\n"


def test_too_little_training_data_is_refused_with_the_cause(voices, tmp_path):
    def refusal(speakers, end):
        names = list(table(voices / "train/wav.scp"))[: len(speakers)]
        folder = write(
            tmp_path / "train",
            utt2spk=[" ".join(pair) for pair in zip(names, speakers, strict=True)],
            segments=[f"{name} {name} 0 {end}" for name in names],
        )
        shutil.copy(voices / "train/wav.scp", folder)
        return recipe("--train", folder, "--exp", tmp_path / "x", status=2).said

    assert "1 speaker" in refusal("aaaa", -1)
    assert "too short to cut" in refusal("abcd", 4)
    assert "use --num-gauss 32 --ivector-dim 6" in refusal("aabbccdd", -1)


def test_a_few_corrupt_training_files_are_left_out_and_copies_are_reported(voices, tmp_path):
    entries = table(voices / "train/wav.scp")
    cuts = {f"{name}-{n}": (name, 4 * n) for name in entries for n in range(7)}
    (tmp_path / "bad.wav").write_text("not audio")
    shutil.copy(voices / "wav/v30-1.wav", tmp_path / "copy.wav")
    entries |= {"bad": "bad.wav", "broken": "false |", "copy": "copy.wav", "third": "false |"}
    cuts |= {name: (name, 0) for name in ("bad", "broken", "copy", "third")}

    def attempt(status):
        segments = [f"{key} {name} {start} {start + 4}" for key, (name, start) in cuts.items()]
        write(
            tmp_path / "train",
            wav_scp=[" ".join(pair) for pair in entries.items()],
            segments=segments,
            utt2spk=[f"{key} {key.split('-')[0]}" for key in cuts],
        )
        others = lists(voices, ("enroll", "test", "trials"))
        return recipe(
            "--train", "train", *others, *SMALL, "--systems", "cosine", "--exp", "x", cwd=tmp_path, status=status
        ).said

    assert "3 of 228 training utterances cannot be used" in attempt(2)
    del cuts["third"]
    assert "1 evaluation recordings are in the training data too" in attempt(0)
    assert {"bad", "broken"} <= {row["id"] for row in read_tsv(tmp_path / "x/tables/left_out.tsv")}
    assert "in the training data too" in (tmp_path / "x/report.html").read_text()


def test_every_script_has_help():
    scripts = [path for folder in ("steps", "local", "utils") for path in sorted((ROOT / folder).glob("*.py"))]
    assert all("usage" in run(script, "--help", cwd="/").stdout for script in ["run.sh", *scripts])
