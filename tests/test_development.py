"""Held-out speakers stay held out, and caps lose nobody. On synthetic vectors."""

import threading
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from helpers import world_with_supervectors
from scipy.stats import zscore
from threadpoolctl import threadpool_limits

from synthetic.conversations import World
from twinvox.backend import samples
from twinvox.backend.curation import curate
from twinvox.backend.development import plan_development
from twinvox.data.cutting import SHORT, TrainingCutter
from twinvox.data.folds import DEVELOPMENT_SIDES, REFERENCE_SIDES, SIDES_PER_SPEAKER, assign_roles
from twinvox.data.from_arrays import training_set
from twinvox.data.sides import MIN_CUTS_PER_SPEAKER, Side, cap_sides
from twinvox.data.stretches import SidePlan, Stretch
from twinvox.systems import SYSTEMS, Options

OPTIONS = Options()


@pytest.fixture(scope="module")
def development():
    return plan_development(curate(world_with_supervectors(0), OPTIONS)[0])


def with_other_voices(training, rows):
    rng, vectors, supervectors = (
        np.random.default_rng(1),
        training.vectors.copy(),
        training.embeddings.supervectors.copy(),
    )
    vectors[rows], supervectors[rows] = (
        rng.standard_normal(vectors[rows].shape),
        rng.integers(-9, 9, supervectors[rows].shape),
    )
    return replace(training, embeddings=replace(training.embeddings, vectors=vectors, supervectors=supervectors))


@pytest.mark.parametrize("name", [name for name, system in SYSTEMS.items() if system.needs_training])
def test_a_folds_speakers_are_in_none_of_its_transforms_covariances_or_cohorts(development, name):
    """Give one speaker another voice. No trial among the rest of its fold may notice, and those of other folds must."""
    system, speakers = SYSTEMS[name].tuned(development, OPTIONS), development.training.labels.speaker
    fold_of_trial = np.repeat(range(4), [len(fold.target) for fold in development.folds])

    def held_out_scores(training):
        return system.held_out_scores(replace(development, training=training), OPTIONS, system.fit(training, OPTIONS))

    before = held_out_scores(development.training)
    for number, fold in enumerate(development.folds):
        changed = speakers == speakers[fold.enrol[0]]
        after = held_out_scores(with_other_voices(development.training, changed))
        bystanders = [(fold_of_trial == k) & ~changed[development.trials.pairs].any(axis=1) for k in range(4)]
        # The final scorer has seen everyone, and sets the scale of all the scores.
        unmoved = [np.allclose(zscore(before[rows]), zscore(after[rows]), atol=1e-6, rtol=0) for rows in bystanders]
        assert unmoved == [k == number for k in range(4)]


def test_a_held_out_speaker_who_recurs_under_another_local_label_is_held_out_there_too():
    archive = World.draw(0, channel_strength=0).archive(100, recurring=1, seed=0, utterances=30)
    training = training_set(archive.vectors, archive.speakers, conversations=archive.conversations, local=True)

    def share_seen_in_training(options):
        folds = plan_development(curate(training, options)[0]).folds
        return np.mean([np.isin(archive.speakers[fold.enrol], archive.speakers[fold.others]).mean() for fold in folds])

    assert share_seen_in_training(OPTIONS) < 0.05 < 0.9 < share_seen_in_training(Options(without=("linking",)))


def test_targets_cross_conversations_and_impostors_share_their_sex(development):
    sexes = np.where(development.training.labels.speaker % 3, "m", "f")
    training = replace(development.training, labels=replace(development.training.labels, sex=sexes))
    trials, labels = plan_development(training).trials, training.labels
    np.testing.assert_array_equal(np.equal(*labels.speaker[trials.pairs].T), trials.target)
    assert np.not_equal(*labels.conversation[trials.pairs].T).all()
    assert np.equal(*labels.sex[trials.pairs].T).all()


def test_agents_and_suspects_stay_out_of_what_is_not_for_them(development):
    labels = development.training.labels
    training = replace(
        development.training, labels=replace(labels, agent=labels.speaker < 9, suspect=labels.side == 60)
    )
    assert labels.speaker[plan_development(training).trials.pairs].min() == 9
    assert samples.cohort_of(training).labels.speaker.min() == 9
    assert set(labels.side) - set(samples.trusted_tiles(training).labels.side) == {60}


def test_the_cap_on_training_vectors_keeps_every_speaker_and_takes_from_those_who_have_most(monkeypatch):
    speakers = np.repeat(np.arange(30), [100] * 10 + [5] * 19 + [1])
    training = training_set(np.zeros((len(speakers), 2)), speakers)
    for cap, most, least in ((296, 20, 5), (10, 2, 2)):  # a speaker keeps two, so that something shows how it varies
        monkeypatch.setattr(samples, "SCATTER_VECTORS", cap)
        kept = samples.trusted_tiles(training)
        assert np.bincount(kept.speakers).tolist() == [most] * 10 + [least] * 19 + [1]
    assert kept.labels.first[kept.speakers == 0].max() > 10  # not just a speaker's first recording


def test_short_cuts_have_a_cap_of_their_own_that_takes_no_long_piece(development, monkeypatch):
    monkeypatch.setattr(samples, "SHORT_VECTORS", 150)
    kept = samples.long_and_short(development.training)
    assert (kept.labels.long.sum(), kept.labels.short.sum()) == (development.training.labels.long.sum(), 150)
    assert np.bincount(kept.speakers[kept.labels.short]).min() == 3


def test_the_cohort_and_the_whitening_pieces_are_capped_evenly(development, monkeypatch):
    monkeypatch.setattr(samples, "COHORT_SIZE", 50)
    assert Counter(np.bincount(samples.cohort_of(development.training).speakers)) == {1: 46, 2: 2}
    monkeypatch.setattr(samples, "WHITENING_VECTORS", 150)
    assert Counter(Counter(samples.whitening_pieces(development.training).labels.side).values()) == {1: 138, 2: 6}


def test_the_caps_on_cuts_keep_every_speaker_and_spread_over_its_calls():
    def allowances(calls_each, per_speaker, in_all, seconds=300):
        sides = [Side(f"c{n}-{call}", "", f"s{n}") for n, calls in enumerate(calls_each) for call in range(calls)]
        kept = cap_sides(sides, per_speaker, in_all, lambda side: seconds)
        return [[side.max_cuts for side in kept if side.speaker == f"s{n}"] for n in range(len(calls_each))]

    assert allowances([1, 3, 50], 12, 1000) == [[12], [4] * 3, [3] * 4]
    assert allowances([1] * 10, 12, 80) == [[8]] * 10
    assert allowances([1] * 10, 12, 20) == [[MIN_CUTS_PER_SPEAKER]] * 10
    assert allowances([50], 2, 1000) == [[1, 1]]
    assert len(allowances([50], 12, 1000, seconds=5)[0]) == 12


def test_at_the_caps_of_a_large_corpus_the_twin_still_has_long_pieces_and_short_cuts():
    sides = [Side(f"video{n}", "", "speaker") for n in range(24)]
    kept = cap_sides(sides, 120, 200_000 // 5994, lambda side: 60)
    stretch = Stretch("side", [], 60, "", SidePlan(kept[0].max_cuts, development=False, recurs=True, alone=False))
    cuts = list(TrainingCutter("clock", 60, [10], "first").cut(stretch, np.ones(6000, bool)))
    assert [(len(cut.parts), cut.marks) for cut in cuts] == [(3, []), (0, [SHORT]), (0, []), (0, [])]
    assert len(kept) == 11


def test_development_and_cohort_sides_are_capped_and_no_speaker_is_in_two_folds():
    speakers = np.repeat(np.arange(300), 8)
    roles = assign_roles(speakers.tolist(), range(2400), [""] * 2400, [False] * 2400, 4)
    assert (roles.development.sum(), roles.reference.sum()) == (DEVELOPMENT_SIDES, REFERENCE_SIDES)
    assert np.bincount(speakers[roles.reference]).max() == SIDES_PER_SPEAKER
    assert (roles.fold.reshape(300, 8) == roles.fold[::8, None]).all()
    assert np.bincount(roles.fold).tolist() == [600] * 4


def test_folds_that_are_scored_side_by_side_get_the_scores_that_they_get_in_turn(development):
    fit, threads = SYSTEMS["best"].tuned(development, OPTIONS).fit, set()

    def watched(training, options):
        threads.add(threading.get_ident())
        return fit(training, options)

    with threadpool_limits(1):
        in_turn = development.scores(watched, OPTIONS)
    assert len(threads) == 1
    with threadpool_limits(2):
        np.testing.assert_allclose(development.scores(watched, OPTIONS), in_turn, atol=1e-5)
    assert len(threads) > 1


@pytest.mark.parametrize(("customers", "sides_of_each_agent"), [(24, 1), (5, 8)])
def test_a_linked_agent_is_tried_in_one_call_unless_too_few_others_are_left(customers, sides_of_each_agent):
    persons = np.concatenate([np.arange(24) % 3, 3 + np.arange(customers)]).repeat(4)
    sides = np.arange(24 + customers).repeat(4)
    vectors = np.random.default_rng(0).standard_normal((len(sides), 8))
    training = replace(training_set(vectors, sides, conversations=sides, local=True), speakers=persons)
    tried = np.unique(sides[plan_development(training).trials.pairs])
    assert np.bincount(persons[4 * tried]).tolist() == [sides_of_each_agent] * 3 + [1] * customers
