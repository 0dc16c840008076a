"""Bounded samples of a training set, so that time and memory level off as it grows."""

import numpy as np

from twinvox.arrays import Array
from twinvox.data.training import Training
from twinvox.groups import take_in_turns

SCATTER_VECTORS, WHITENING_VECTORS, COHORT_SIZE = 100_000, 512, 500
LONG_VECTORS, SHORT_VECTORS = 200_000, 20_000  # short cuts are many, and mostly teach their own noise


def _evenly(speakers: Array, at_most: int) -> Array:
    """Rows, in order. Every speaker stays, with two vectors if it has them, even where that passes `at_most`."""
    shuffled = np.random.default_rng(0).permutation(len(speakers))
    two_each = np.minimum(np.unique(speakers, return_counts=True)[1], 2).sum()
    return np.sort(shuffled[take_in_turns(speakers[shuffled], max(at_most, two_each))])


def sample_evenly_by_speaker(training: Training, at_most: int) -> Training:
    return training.take(_evenly(training.speakers, at_most))


def trusted_tiles(training: Training) -> Training:
    """What covariances are estimated from."""
    labels = training.labels
    return sample_evenly_by_speaker(training.take(labels.tile & ~labels.suspect), at_most=SCATTER_VECTORS)


def long_and_short(training: Training) -> Training:
    """What the papers' systems train on. Every speaker keeps two vectors of each kind, or more."""

    def sample(kind: Array, at_most: int) -> Array:
        return np.flatnonzero(kind)[_evenly(training.speakers[kind], at_most)]

    labels = training.labels
    return training.take(np.union1d(sample(labels.long, LONG_VECTORS), sample(labels.short, SHORT_VECTORS)))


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
