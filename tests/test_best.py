"""`best` on another extractor's vectors, here synthetic: it leaves the raw cosine only as far as it can prove."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import eer
from scipy.spatial.distance import cdist

import twinvox
from synthetic.conversations import World
from twinvox.backend.curation import curate
from twinvox.backend.development import plan_development
from twinvox.backend.packing import pack, unpack
from twinvox.backend.scorers.compressed import compressed
from twinvox.data.embeddings import Embeddings
from twinvox.data.folds import assign_roles
from twinvox.data.from_arrays import training_set
from twinvox.evaluation.metrics import Roc
from twinvox.systems import SYSTEMS, Options
from twinvox.systems.best import whitening
from twinvox.systems.best.showing import Showing

OPTIONS = Options()
SPHERICAL = World(np.eye(60), np.zeros((1, 60)), 1.2 * np.eye(60))  # here nothing can beat the cosine


def development_of(world, count, seed=0, distort=lambda vectors: vectors):
    speakers = np.repeat(np.arange(count), 8)
    vectors = distort(world.speak(speakers, np.arange(len(speakers)), np.random.default_rng(seed)).vectors)
    return plan_development(curate(training_set(vectors, speakers), OPTIONS)[0])


def choice(development):
    return SYSTEMS["best"].tuned(development, OPTIONS).choice


@pytest.mark.parametrize("count", [8, 20, 100])
@pytest.mark.parametrize("seed", range(3))
def test_where_nothing_can_beat_the_cosine_it_stays(count, seed):
    assert choice(development_of(SPHERICAL, count, seed)) == "raw cosine"


def test_it_goes_all_the_way_where_many_speakers_prove_it_and_part_of_the_way_with_few():
    assert choice(development_of(World.draw(0), 300)).startswith("shrunk PLDA")
    assert choice(development_of(World.draw(0, 30, channel_strength=3), 32)).startswith("50% raw cosine")


def test_our_own_ivectors_keep_their_s_norm_without_supervectors():
    development, options = development_of(SPHERICAL, 20), Options(without=("supervector",), extractor_is_ours=True)
    assert SYSTEMS["best"].tuned(development, options).fit(development.training, options).is_normalised


def test_roots_are_taken_where_a_few_large_values_would_decide():
    assert "roots" in choice(development_of(SPHERICAL, 100, distort=lambda vectors: vectors * np.abs(vectors)))


@pytest.mark.parametrize(("calls_each", "has_places"), [(1, False), (2, False), (3, True)])
def test_the_whitened_cosine_of_roots_is_its_equation_and_survives_saving(calls_each, has_places):
    rng, calls = np.random.default_rng(0), np.arange(48) // 2
    known, enrol, test = 1 + rng.standard_normal((3, 48, 16)) * np.arange(1, 17)
    places = np.linalg.qr(rng.standard_normal((16, 5)))[0].T
    roots = [np.sign(own) * np.abs(own) ** 0.5 for own in (known, enrol, test)]
    known_points, *points = (np.array([row / np.linalg.norm(row) for row in own]) for own in roots)

    overall = np.cov(known_points, rowvar=False)
    covariance = np.eye(16) + whitening.OVERALL_VARIANCE * overall / overall.diagonal().mean()
    if calls_each > 1:
        call_means = known_points.reshape(-1, calls_each, 2, 16).mean(axis=2)
        between_calls = sum(np.cov(speaker, rowvar=False) for speaker in call_means)
        covariance += whitening.RECORDING_VARIANCE * between_calls / between_calls.diagonal().mean()
    for direction in places[: 2 * has_places]:
        covariance += whitening.PLACE_VARIANCE * np.outer(direction, direction)
    factor = np.linalg.cholesky(np.linalg.inv(covariance))
    expected = 1 - cdist(*((own - known_points.mean(axis=0)) @ factor for own in points), "cosine")

    training = training_set(known, calls // calls_each, conversations=calls)
    training = replace(training, place_directions=places if has_places else None)
    scorer = unpack(*pack(compressed(whitening.whitened_cosine)(training, OPTIONS)), "")
    found = scorer.compare(*(Embeddings(own, np.full(48, np.nan)) for own in (enrol, test)))
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_a_channel_that_only_the_simulated_places_have_shown_is_played_down():
    training, channel = development_of(SPHERICAL, 100).training, np.eye(4, 60)
    enrol, test = replace(SPHERICAL, channel=4 * channel).trials(300, 1)

    def error_rate(directions):
        scorer = whitening.whitened_cosine(replace(training, place_directions=directions), OPTIONS)
        sides = (Embeddings(own.vectors, np.full(len(own.vectors), np.nan)) for own in (enrol, test))
        return eer(scorer.compare(*sides), enrol.speakers, test.speakers)

    assert error_rate(channel) < 0.6 * error_rate(None)


def test_a_lead_proves_nothing_if_it_rests_on_one_speaker_or_is_paid_for_at_strict_thresholds():
    trials, rng = development_of(SPHERICAL, 60).trials, np.random.default_rng(0)
    scores = 3.5 * trials.target + rng.standard_normal(len(trials.target))
    holder = Showing(trials, scores - 6 * (trials.target & (trials.row_person[trials.pairs[:, 0]] == 0)))
    by_one, by_all = Showing(trials, scores), replace(holder, scores=holder.scores + trials.target)
    reckless = replace(holder, scores=by_all.scores + 9 * (rng.random(len(scores)) < 0.005))
    assert all(rival.leads(holder) for rival in (by_one, by_all, reckless))
    assert [rival.is_proven_against(holder) for rival in (by_one, by_all, reckless)] == [False, True, False]


def test_calls_in_which_nobody_recurs_still_give_ratios_that_hold_across_calls():
    """A fifth of what two cuts of one call share is its channel, which development targets cannot show."""
    world = World(np.eye(100), 0.5 * np.eye(100), 0.5 * np.eye(100))
    who, (enrol, test) = np.repeat(np.arange(80), 6), world.trials(300, 1)
    vectors = world.speak(who, who, np.random.default_rng(0)).vectors
    llr = twinvox.fit("best", vectors, who, conversations=who, local=True).score(enrol.vectors, test.vectors)
    roc = Roc(llr.ravel(), (enrol.speakers[:, None] == test.speakers).ravel())
    assert eer(llr, enrol.speakers, test.speakers) < 1
    assert roc.cllr - roc.min_cllr < 0.05

    ours = twinvox.fit("best", vectors, who, conversations=who, local=True, options=Options(extractor_is_ours=True))
    impostors = enrol.speakers[:, None] != test.speakers
    assert ours.score(enrol.vectors, test.vectors)[impostors].max() < llr[impostors].max() - 1


@pytest.mark.parametrize(("readers", "others_serve"), [(6, True), (24, False)])
def test_speakers_of_another_corpus_are_impostors_where_the_targets_own_are_too_few(readers, others_serve):
    speakers, corpora = [*range(readers), *range(readers + 14)], ["read"] * 2 * readers + ["other"] * 14
    roles = assign_roles(speakers, range(len(speakers)), corpora, [False] * len(speakers), 4)
    assert roles.development.tolist() == [True] * 2 * readers + [others_serve] * 14
