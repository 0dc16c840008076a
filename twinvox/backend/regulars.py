"""Regulars: people who hold a large share of the local labels, as the agents of a small call centre do.

Counted once for each call, a regular would decide what is usual, both for linking and in the development trials.
"""

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.clusters import average_linkage
from twinvox.groups import group_means, number

REGULAR_SHARE, REGULAR_LABELS = 0.02, 2  # a regular has more than either
PLAIN_COSINE = 0.6  # of two labels' true means; about one pair of strangers in a thousand reaches it
MOST_NOISE = 0.5  # of a mean's squared length is corrected for
SAMPLED_LABELS = 1000


def _are_regulars(persons: Array) -> Array:
    """One entry a person."""
    return np.bincount(persons) > max(REGULAR_LABELS, REGULAR_SHARE * len(persons))


def count_regulars_once(persons: Array) -> Array:
    """A number for each label, which only a regular's labels share."""
    labels = np.arange(len(persons))
    return number(np.where(_are_regulars(persons)[persons], len(labels) + persons, labels))


def _true_lengths(means: Array, counts: Array) -> Array:
    """Of means of unit vectors, without their noise: the root of the mean cosine between two of a label's vectors."""
    squared = np.vecdot(means, means)
    between_vectors = np.where(counts > 1, (counts * squared - 1) / np.maximum(counts - 1, 1), 1)
    return np.sqrt(np.maximum(between_vectors, (1 - MOST_NOISE) * squared)).clip(1e-9)


def plain_regulars(means: Array, counts: Array) -> Array:
    """As `count_regulars_once`, before anything is linked: for those whom a plain cosine shows in a sample."""
    labels, directions = np.arange(len(means)), means / _true_lengths(means, counts)[:, None]
    sample = directions[np.random.default_rng(0).permutation(labels)[:SAMPLED_LABELS]]
    clusters = average_linkage(sample @ sample.T, PLAIN_COSINE)
    if not (regular := _are_regulars(clusters)).any():
        return labels
    cosines = directions @ group_means(sample, clusters)[regular].T  # each label's mean with each regular's
    return number(np.where(cosines.max(axis=1) >= PLAIN_COSINE, len(labels) + cosines.argmax(axis=1), labels))
