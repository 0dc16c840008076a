"""The scorers against their definitions; their saving; and the scoring of lists."""

import json
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from helpers import world_with_supervectors
from hypothesis import given
from hypothesis import strategies as st

from twinvox.backend import scoring
from twinvox.backend.curation import curate
from twinvox.backend.development import plan_development
from twinvox.backend.packing import pack, unpack
from twinvox.backend.samples import whitening_pieces
from twinvox.backend.scorers import whitened
from twinvox.backend.scorers.cosine import Cosine
from twinvox.backend.scorers.normalised import Normalised
from twinvox.backend.scorers.pooled import pool
from twinvox.backend.scorers.supervector import SupervectorCosine
from twinvox.backend.scorers.whitened import ReferenceNormalised, WhitenedCosine
from twinvox.backend.transforms import length_norm
from twinvox.data.embeddings import Embeddings
from twinvox.errors import InputError
from twinvox.io import ark
from twinvox.io.trials import Trials
from twinvox.systems import SYSTEMS, Options
from twinvox.systems.system import calibrate

RAW = Cosine(np.zeros(()))


def plain(vectors, supervectors=None):
    return Embeddings(vectors, np.full(len(vectors), 10.0), supervectors)


@pytest.fixture(scope="module")
def trained():
    """Every system, calibrated, and new embeddings for them to score."""
    training, options = curate(world_with_supervectors(0), Options())[0], Options()
    development, scorers = plan_development(training), {}
    for name, system in SYSTEMS.items():
        tuned = system.tuned(development, options)
        scorer = tuned.fit(training, options)
        scorers[name] = calibrate(scorer, tuned.held_out_scores(development, options, scorer), development, options)
    return scorers, world_with_supervectors(1).embeddings.take(np.arange(60))


def test_snorm_equals_its_definition():
    rng = np.random.default_rng(0)
    enrol, test, cohort = (length_norm(rng.standard_normal((count, 9))) for count in (2, 3, 400))
    ours = Normalised(RAW, plain(cohort)).compare(plain(enrol), plain(test))
    for e, t in np.ndindex(2, 3):
        tops = np.sort(cohort @ enrol[e])[-100:], np.sort(cohort @ test[t])[-100:]
        assert ours[e, t] == pytest.approx(np.mean([(enrol[e] @ test[t] - top.mean()) / top.std() for top in tops]))


def test_the_twin_measures_an_enrolment_against_the_cohort_as_short_tests(tmp_path):
    world = world_with_supervectors(0)
    layout, arrays = pack(SYSTEMS["twin"].fit(world, Options(extractor_is_ours=True)))
    ark.write_arrays(tmp_path / "a.ark", arrays)
    ours = unpack(layout, ark.read_arrays(tmp_path / "a.ark"), "it").scorer
    twin, cohort, (long, short) = ours.scorer, ours.cohort, ours.scorer.branch_seconds
    enrol, test = (Embeddings(cohort.vectors[[row]] / 2, np.array([own])) for row, own in enumerate((long, short)))
    as_tests = replace(cohort, seconds=np.full(len(cohort), short))
    count = max(30, len(cohort) // 4)
    tops = [np.sort(twin.compare(*pair).ravel())[-count:] for pair in ((enrol, as_tests), (cohort, test))]
    expected = np.mean([(twin.compare(enrol, test) - top.mean()) / top.std() for top in tops])
    assert ours.compare(enrol, test)[0, 0] == pytest.approx(expected)


def test_a_stored_nuisance_projection_equals_projecting_its_directions_out():
    rng = np.random.default_rng(0)
    vectors, axes = rng.standard_normal((40, 90), np.float32), np.linalg.qr(rng.standard_normal((90, 3)))[0].T
    literal, embeddings = length_norm(vectors - vectors @ axes.T @ axes), plain(vectors[:, :2], vectors)
    np.testing.assert_allclose(SupervectorCosine(axes).compare(embeddings, embeddings), literal @ literal.T, atol=1e-4)


def evened_literally(supervectors):
    parts = np.reshape(supervectors, (len(supervectors), 20, -1)) / 16
    return (parts / np.sqrt(np.mean(parts**2, axis=2, keepdims=True) + 0.4)).reshape(len(parts), -1)


@pytest.mark.parametrize(("without", "place_count"), [((), 0), ((), 5), (("nap",), 5)])
def test_the_whitened_cosine_equals_the_cosine_under_the_inverse_of_a_covariance(without, place_count, monkeypatch):
    monkeypatch.setattr(whitened, "GAUSSIANS_AT_ONCE", 6)
    monkeypatch.setattr(whitened, "ROWS_AT_ONCE", 7)
    world, new = world_with_supervectors(0), world_with_supervectors(1).embeddings.take(np.arange(30))
    places = length_norm(np.random.default_rng(0).standard_normal((place_count, 200)))
    pieces = whitening_pieces(world := replace(world, place_directions=places if place_count else None))
    units = length_norm(evened_literally(pieces.embeddings.supervectors))
    means = np.array([units[pieces.speakers == speaker].mean(axis=0) for speaker in pieces.speakers])
    scatter = (units - means).T @ (units - means) / whitened.WITHIN_KEPT + means.T @ means / whitened.BETWEEN_KEPT
    for stored in np.rint(places * whitened.PLACE_LEVELS * 200**0.5):
        (unit,) = length_norm(evened_literally([stored]))
        scatter += np.outer(unit, unit) / whitened.PLACE_KEPT
    metric = np.linalg.inv(np.eye(200) + (not without) * scatter)
    literal = length_norm(evened_literally(new.supervectors) @ np.linalg.cholesky(metric))
    scorer = WhitenedCosine.fit(world, Options(without=without, gaussians=20))
    np.testing.assert_allclose(scorer.compare(new, new), literal @ literal.T, atol=1e-4)


def test_normalising_by_the_reference_equals_s_norm_with_it_as_the_cohort():
    world, new = world_with_supervectors(0), world_with_supervectors(1).embeddings.take(np.arange(30))
    scorer = WhitenedCosine.fit(replace(world, place_directions=np.eye(3, 200)), Options(gaussians=20))
    expected = Normalised(scorer, whitening_pieces(world).embeddings).compare(new, new)
    np.testing.assert_allclose(ReferenceNormalised(scorer).compare(new, new), expected, atol=5e-3)


def test_pooling_sums_the_statistics_of_a_models_utterances():
    rng, frames = np.random.default_rng(0), np.array([100.0, 400, 900])
    vectors, firsts = rng.standard_normal((2, 3, 5))
    pooled = pool(Embeddings(vectors, frames / 100, firsts / np.sqrt(frames)[:, None], np.array([1, 0, 1])))
    np.testing.assert_allclose(pooled.vectors, [vectors[1], 0.1 * vectors[0] + 0.9 * vectors[2]])
    expected = [firsts[1] / np.sqrt(400), (firsts[0] + firsts[2]) / np.sqrt(1000)]
    np.testing.assert_allclose(np.asarray(pooled.supervectors), expected, atol=1e-6)
    assert pooled.seconds.tolist() == [4, 10]


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_saved_scorer_gives_the_same_scores(trained, name, tmp_path):
    (layout, arrays), embeddings = pack(trained[0][name]), trained[1]
    ark.write_arrays(tmp_path / "a.ark", arrays)
    loaded = unpack(json.loads(json.dumps(layout)), ark.read_arrays(tmp_path / "a.ark"), "it")
    np.testing.assert_allclose(
        loaded.compare(embeddings, embeddings), trained[0][name].compare(embeddings, embeddings), atol=1e-5
    )
    with pytest.raises(InputError, match="it needs the scorer 'other'"):
        unpack(layout | {"kind": "other"}, arrays, "it")


def shrink_blocks(patch):
    sizes = {"PREPARED_AT_ONCE": 7, "BLOCK_MODELS": 5, "BLOCK_TESTS": 9, "SMALL_BLOCK_CELLS": 12, "CELLS_PER_TRIAL": 2}
    for name, size in sizes.items():
        patch.setattr(scoring, name, size)


def score_list(scorer, embeddings, model, test):
    """Model m has the rows m, m + 20 and, if even, m + 40. Model 3 and test 5 had no speech."""
    trials = Trials([f"m{m}" for m in range(20)], [f"t{t}" for t in range(60)], model, test, None)
    members = {f"m{m}": [m, m + 20, m + 40][: 3 - m % 2] for m in range(20) if m != 3}
    models = scoring.prepare_models(scorer, trials, embeddings, members)
    tests = scoring.prepare_tests(scorer, trials, embeddings, {f"t{t}": 59 - t for t in range(60) if t != 5})
    return scoring.score_trials(scorer, trials, models, tests), members


@given(st.sampled_from(list(SYSTEMS)), st.integers(0, 99), st.sampled_from([1, 40, 900]))
def test_scoring_in_blocks_equals_scoring_each_trial_alone(trained, name, seed, count):
    scorer, embeddings, rng = trained[0][name], trained[1], np.random.default_rng(seed)
    model, test = rng.integers(20, size=count), rng.integers(60, size=count)
    with pytest.MonkeyPatch.context() as patch:
        shrink_blocks(patch)
        (scores, no_evidence), members = score_list(scorer, embeddings, model, test)
    silent = (model == 3) | (test == 5)
    assert no_evidence == silent.sum()
    assert not scores[silent].any()
    for line in rng.permutation(np.flatnonzero(~silent))[:40]:
        rows = np.array(members[f"m{model[line]}"])
        alone = scorer.compare(embeddings.take(rows, np.zeros(len(rows), int)), embeddings.take([59 - test[line]]))
        assert scores[line] == pytest.approx(alone[0, 0], abs=1e-3)


@dataclass(frozen=True)
class Counting(Cosine):
    counts: Counter = field(default_factory=Counter)

    def prepare(self, embeddings):
        self.counts["rows"] += len(embeddings)
        return super().prepare(embeddings)

    def score(self, enrol, test):
        self.counts["blocks"] += 1
        return super().score(enrol, test)


def test_each_side_and_the_cohort_are_prepared_once_however_many_blocks_there_are(trained, monkeypatch):
    shrink_blocks(monkeypatch)
    embeddings, counting = replace(trained[1], supervectors=None), Counting(np.zeros(()))
    _, members = score_list(Normalised(counting, embeddings), embeddings, *np.indices((20, 60)).reshape(2, -1))
    assert counting.counts["blocks"] > 30
    assert counting.counts["rows"] == sum(map(len, members.values())) + 59 + len(embeddings)
