"""--vectors: every back end on ready embeddings, here synthetic ones."""

import json
import shutil

import numpy as np
import pytest
from helpers import all_scores, lists, recipe, results, scores, table, twinvox, write, write_vectors
from scipy.spatial.distance import cosine

from synthetic.conversations import World
from twinvox.io.tsv import read_tsv
from twinvox.systems import SYSTEMS

NAMES = ("train", "local_train", "enroll", "test", "trials")


def write_world(folder, world, seed):
    enrol, test = world.trials(60, seed)
    for name, sample in {
        "train": world.archive(150, 1, 0, utterances=4),
        "local_train": world.archive(60, 0, 1, utterances=4),
        "enroll": enrol,
        "test": test,
    }.items():
        vectors = {f"{name}{n}": vector for n, vector in enumerate(sample.vectors)}
        prefix = name if "train" in name else "s"
        seconds = np.resize({"enroll": [60], "test": [8]}.get(name, [60, 8]), len(vectors))
        write_vectors(
            folder / name,
            vectors,
            [f"{prefix}{n}" for n in sample.speakers],
            utt2conv=[f"{name}{n}" for n in sample.conversations],
            utt2dur=seconds,
        )
    write(
        folder,
        trials=[f"s{m} test{n} {'non' * (m != int(t))}target" for m in range(60) for n, t in enumerate(test.speakers)],
    )


@pytest.fixture(scope="module")
def ready(once):
    def build(folder):
        write_world(folder, World.draw(0, 40), 2)
        recipe(*lists(folder, NAMES), "--vectors", "xvector.scp", "--exp", folder / "exp")

    return once("ready", build)


def test_every_system_runs_and_an_npz_gives_what_an_scp_gives(ready, tmp_path):
    errors = results(ready / "exp")
    assert set(errors) == {(name, "full") for name in SYSTEMS}
    assert max(errors["best", "full"], errors["plda", "full"]) < errors["cosine", "full"]
    recipe(*lists(ready, NAMES), "--vectors", "vectors.npz", "--exp", tmp_path, "--stop-stage", 9)
    assert all_scores(tmp_path) == all_scores(ready / "exp")


def test_with_no_evaluation_lists_the_figures_are_on_held_out_speakers(tmp_path):
    """The labels mean nothing, so a scorer can pass chance only on speakers that it has seen. There PLDA nears 0%."""
    vectors = {f"u{n:03d}": vector for n, vector in enumerate(np.random.default_rng(0).standard_normal((800, 300)))}
    train = write_vectors(tmp_path / "train", vectors, [f"s{n // 8}" for n in range(800)], utt2dur=[60, 8] * 400)
    recipe("--train", train, "--vectors", "xvector.scp", "--scores", "raw", "--exp", tmp_path / "exp")
    assert {row["trials"] for row in read_tsv(tmp_path / "exp/results.tsv")} == {"held-out"}
    errors = results(tmp_path / "exp")
    assert {name for name, _ in errors} == set(SYSTEMS) - {"plda-local", "plda-pooled"}
    assert list(errors.values()) == pytest.approx([50] * len(errors), abs=7)


def test_with_no_evaluation_lists_the_figures_foretell_those_on_new_speakers(ready, tmp_path):
    recipe("--train", ready / "train", "--vectors", "xvector.scp", "--exp", tmp_path)
    low, high = (results(ready / "exp", column) for column in ("eer_low", "eer_high"))
    for name in ("cosine", "plda", "best"):
        assert low[name, "full"] < results(tmp_path)[name, "10s"] < high[name, "full"]
    assert (tmp_path / "model/model.json").exists()
    said = recipe("--exp", tmp_path, "--folds", 2, "--systems", "cosine", "--stop-stage", 9).said
    assert "cosine is calibrated on these same trials" in said


def test_cosine_raw_needs_no_training_lists(ready, tmp_path):
    said = recipe(*lists(ready, ("enroll", "test", "trials")), "--vectors", "vectors.npz", "--exp", tmp_path).said
    enrol, test = (np.load(ready / name / "vectors.npz") for name in ("enroll", "test"))
    for (model, key), score in list(scores(tmp_path, "cosine-raw").items())[::97]:
        assert score == pytest.approx(1 - cosine(enrol[f"enroll{model[1:]}"].ravel(), test[key].ravel()), abs=1e-5)
    assert set(results(tmp_path)) == {("cosine-raw", "full")}
    assert "there is no model" in said


def test_after_any_change_of_settings_a_resumed_run_gives_what_a_fresh_one_gives(ready, tmp_path):
    resumed = shutil.copytree(ready / "exp", tmp_path / "resumed")
    command = [*lists(ready, NAMES), "--vectors", "xvector.scp", "--systems", "cosine twin best", "--stop-stage", 9]
    earlier = all_scores(resumed)
    for number, change in enumerate([["--short-duration", 3], ["--without", "linking durations"], ["--folds", 3]]):
        recipe(*command, *change, "--exp", resumed)
        recipe(*command, *change, "--exp", tmp_path / str(number))
        assert all_scores(resumed) == all_scores(tmp_path / str(number))
        assert all_scores(resumed)["scores/best/full"] != earlier["scores/best/full"]
        earlier = all_scores(resumed)


def test_trials_with_no_labels_get_scores_and_no_error_rates(ready, tmp_path):
    pairs = write(tmp_path, pairs=["s1 test7", "s0 test0"]) / "pairs"
    given = [*lists(ready, ("enroll", "test")), "--trials", pairs, "--vectors", "xvector.scp"]
    assert "no labels" in recipe("--model", ready / "exp/model", *given, "--exp", tmp_path / "exp").said
    known = scores(ready / "exp", "best")
    assert scores(tmp_path / "exp", "best") == pytest.approx(
        {pair: known[pair] for pair in [("s1", "test7"), ("s0", "test0")]}, abs=1e-4
    )
    assert not (tmp_path / "exp/results.tsv").exists()


def test_bad_vectors_are_refused_by_id(ready, tmp_path):
    test = shutil.copytree(ready / "test", tmp_path / "test")
    vectors = dict(np.load(test / "vectors.npz")) | {"test1": np.full(40, np.nan), "test2": np.ones(39)}
    del vectors["test3"]
    np.savez(test / "vectors.npz", **vectors)
    said = recipe(*lists(ready), "--test", test, "--vectors", "vectors.npz", "--exp", tmp_path / "exp", status=2).said
    assert all(text in said for text in ("'test1' holds NaN", "'test2' has 39 dimensions", "'test3' is missing"))


def test_its_model_verifies_vectors_and_refuses_audio(ready, tmp_path):
    model, enrolment = (
        ["--model", ready / "exp/model", "--store", tmp_path / "db"],
        table(ready / "enroll/xvector.scp")["enroll0"],
    )
    np.save(tmp_path / "test.npy", np.load(ready / "test/vectors.npz")["test0"])
    twinvox("enroll", *model, "s0", enrolment, "--seconds", 60)
    verdict = json.loads(
        twinvox("verify", *model, "s0", tmp_path / "test.npy", "--seconds", 8, "--json", status=None).stdout
    )
    assert verdict["llr"] == pytest.approx(scores(ready / "exp", "best")["s0", "test0"], abs=1e-3)
    assert "takes ready vectors" in twinvox("verify", *model, "s0", "call.wav", status=2).said


def test_recalibration_mends_the_ratios_in_a_new_domain_and_keeps_the_store(ready, tmp_path):
    world = World.draw(0, 40)
    write_world(tmp_path, World(world.voice, world.channel, 1.6 * world.noise), 3)
    old, new, vector = ready / "exp/model", tmp_path / "model", table(ready / "enroll/xvector.scp")["enroll0"]
    twinvox("enroll", "--model", old, "--store", tmp_path / "db", "s0", vector)
    given = [*lists(tmp_path, ("enroll", "test", "trials")), "--vectors", "xvector.scp"]
    facts = json.loads(twinvox("calibrate", "--model", old, *given, "--out", new, "--json").stdout)
    assert facts["cllr"] < facts["min_cllr"] + 0.03 < facts["cllr_before"]
    recipe("--model", new, *given, "--exp", tmp_path / "exp")
    assert results(tmp_path / "exp", "cllr")["best", "full"] == pytest.approx(facts["cllr"], abs=1e-3)
    test = table(ready / "test/xvector.scp")["test0"]
    verdict = json.loads(
        twinvox("verify", "--model", new, "--store", tmp_path / "db", "s0", test, "--json", status=None).stdout
    )
    assert (verdict["reference"], verdict["false_reject_rate"] > 0) == ("adapted", True)
