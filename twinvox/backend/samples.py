"""Bounded samples of a training set, so that time and memory level off as it grows."""

import numpy as np

from twinvox.arrays import Array
from twinvox.data.training import Training
from twinvox.groups import take_in_turns

SCATTER_VECTORS, WHITENING_VECTORS, COHORT_SIZE = 100_000, 512, 500


def _two_of_each(groups: Array) -> int:
    return int(np.minimum(np.unique(groups, return_counts=True)[1], 2).sum())


def sample_evenly_by_speaker(training: Training, at_most: int) -> Training:
    """Every speaker stays, with two vectors if it has them, even where that passes `at_most`."""
    shuffled = np.random.default_rng(0).permutation(len(training))
    two_each = _two_of_each(training.speakers)
    return training.take(np.sort(shuffled[take_in_turns(training.speakers[shuffled], max(at_most, two_each))]))


def trusted_tiles(training: Training) -> Training:
    """What covariances are estimated from."""
    labels = training.labels
    return sample_evenly_by_speaker(training.take(labels.tile & ~labels.suspect), at_most=SCATTER_VECTORS)


def long_and_short(training: Training) -> Training:
    """What the papers' systems train on. Every speaker keeps two vectors of each kind, or more."""
    labels = training.labels
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labels.long | labels.short))
    kinds = 2 * training.speakers[rows] + labels.short[rows]
    return training.take(np.sort(rows[take_in_turns(kinds, max(2 * SCATTER_VECTORS, _two_of_each(kinds)))]))


def _reference_pieces(training: Training) -> Training:
    """Customers' long pieces, from the sides that were set aside for this."""
    labels = training.labels
    return training.take(labels.long & labels.reference & ~labels.agent)


def whitening_pieces(training: Training) -> Training:
    """From as many different sides as there are."""
    pieces = _reference_pieces(training)
    return pieces.take(take_in_turns(pieces.labels.side, at_most=WHITENING_VECTORS))


def cohort_of(training: Training) -> Training:
    """As many different speakers as there are."""
    pieces = _reference_pieces(training)
    return pieces.take(take_in_turns(pieces.speakers, at_most=COHORT_SIZE))
