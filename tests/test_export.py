"""Any system can be deployed, and model/ is always the last run's."""

import json

import pytest
from helpers import SMALL, lists, recipe, redone, results, run, scores, stamps, table, twinvox
from scipy.spatial.distance import cosine

from twinvox import load
from twinvox.io import ark
from twinvox.systems import SYSTEMS

DOT_PRODUCT = """
from dataclasses import dataclass

from twinvox.backend.scorer import BasicScorer, Saved
from twinvox.groups import group_means


@dataclass
class Dot(BasicScorer):
    kind = "dot"
    scales: object

    @classmethod
    def fit(cls, training, options):
        return cls(1 / training.vectors.std(axis=0))

    def prepare(self, embeddings):
        return group_means(embeddings.vectors * self.scales, embeddings.groups)

    def score(self, enrol, test):
        return enrol @ test.T

    def save(self):
        return Saved({"scales": self.scales})

    @classmethod
    def load(cls, saved):
        return cls(saved.arrays["scales"])
"""


def answer(*words, **more):
    return json.loads(twinvox(*words, "--json", status=None, **more).stdout)


def test_every_system_is_exported_gives_the_recipes_ratios_and_opens_the_same_store(exp, voices, tmp_path):
    sounds, store = voices / "wav", ["--model", exp / "model", "--store", tmp_path / "db"]
    twinvox("enroll", *store, "v30", sounds / "v30-0.wav")
    for name in SYSTEMS:
        run("steps/export_model.py", "--exp", exp, "--export", name)
        verdict = answer("verify", *store, "v30", sounds / "v31-1.wav")
        assert (verdict["system"], verdict["llr"]) == (name, pytest.approx(scores(exp, name)["v30", "v31-1"], abs=1e-3))
    assert not (exp / "previous-model").exists()


def test_a_run_without_the_preferred_system_deploys_its_own_winner_which_serves_every_command(exp, voices, tmp_path):
    names, sounds, model = ["plda-short", "twin", "plda-local"], voices / "wav", ["--model", exp / "model"]
    costs = {name: json.loads((exp / f"backend/{name}/status.json").read_text())["development_cost"] for name in names}
    winner = min(costs, key=costs.get)
    assert f"model holds {winner}" in recipe("--exp", exp, "--systems", " ".join(names)).said

    recipe(*model, *lists(voices, ("enroll", "test", "trials")), "--exp", tmp_path / "again")
    expected = scores(tmp_path / "again", winner)
    assert expected == pytest.approx(scores(exp, winner), abs=1e-3)
    compared = answer("compare", *model, sounds / "v30-0.wav", sounds / "v30-1.wav")
    assert compared["llr"] == pytest.approx(expected["v30", "v30-1"], abs=1e-3)

    store = [*model, "--store", tmp_path / "db"]
    for name in ("v30", "v31"):
        twinvox("enroll", *store, name, sounds / f"{name}-0.wav")
    ranked = {row["name"]: row["llr"] for row in answer("identify", *store, sounds / "v30-1.wav")["candidates"]}
    assert ranked == pytest.approx({name: expected[name, "v30-1"] for name in ("v30", "v31")}, abs=1e-3)


def test_raw_scores_are_the_scorers_own(exp):
    recipe("--exp", exp, "--systems", "cosine-raw", "--scores", "raw", "--stop-stage", 9)
    vectors = {}
    for group in ("enroll", "test"):
        vectors |= {
            key: ark.read(place, exp) for key, place in table(exp / f"ivectors/ivector/{group}/ivector.scp").items()
        }
    for (model, test), score in scores(exp, "cosine-raw").items():
        assert score == pytest.approx(1 - cosine(vectors[f"{model}-0"], vectors[test]), abs=1e-5)


def test_a_run_that_can_calibrate_nothing_leaves_no_model_and_loses_none(exp, voices, tmp_path):
    earlier = load(exp / "model").embedding_id
    run("utils/subset_data_dir.py", voices / "train", tmp_path / "few", "--speakers", 5)
    command = ["--train", tmp_path / "few", *lists(voices, ("enroll", "test", "trials")), *SMALL, "--exp", exp]
    said = recipe(*command, "--systems", "cosine plda").said
    assert "cosine, plda are not calibrated: it needs 6 speakers" in said
    assert "there is no model" in said
    assert set(results(exp)) == {("cosine", "full"), ("plda", "full")}
    assert not (exp / "model").exists()
    assert load(exp / "previous-model").embedding_id == earlier
    assert "--export twin: it needs 6 speakers" in recipe("--exp", exp, "--export", "twin", status=2).said


def test_a_new_back_end_is_one_file_and_one_line_and_can_be_deployed(exp, voices, checkout):
    (checkout / "twinvox/backend/scorers/dot.py").write_text(DOT_PRODUCT)
    declarations = checkout / "twinvox/systems/__init__.py"
    line = """    "my-dot": System(scorers.basic("dot").fit),\n"""
    declarations.write_text(declarations.read_text().replace("SYSTEMS = {\n", "SYSTEMS = {\n" + line))
    before = stamps(exp)
    run(checkout / "run.sh", "--exp", exp, "--export", "my-dot")
    assert redone(exp, before) == {"backend/my-dot", "scores/my-dot", "model", "results", "results-report"}

    sounds = voices / "wav/v30-0.wav", voices / "wav/v30-1.wav"
    whole = ["--speaker", "all", "--enrol-speaker", "all"]  # in twelve dimensions, a voice can seem two
    verdict = answer("compare", "--model", exp / "model", *sounds, *whole, cwd=checkout)
    assert verdict["system"] == "my-dot"
    assert verdict["llr"] == pytest.approx(scores(exp, "my-dot")["v30", "v30-1"], abs=0.01)
    assert "needs the scorer 'dot'" in twinvox("compare", "--model", exp / "model", *sounds, status=2).said

    declarations.write_text(declarations.read_text().replace('("dot").fit)', '("dot").fit, version=2)'))
    before = stamps(exp)
    run(checkout / "run.sh", "--exp", exp, "--stop-stage", 8)
    assert redone(exp, before) == {"backend/my-dot"}
