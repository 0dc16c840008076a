"""Find sides whose label looks wrong: a transferred call, or a recording filed under another speaker."""

import numpy as np

from twinvox.arrays import Array
from twinvox.groups import group_sums, number

SUSPECT_BELOW = 0.2  # of the usual similarity; different speakers average 0
MIN_CUTS = 2  # each side of a change of speaker


def _relative(similarity: Array) -> Array:
    usual = np.median(similarity[~np.isnan(similarity)]) if not np.isnan(similarity).all() else 0
    return similarity / usual if usual > 0 else np.full(len(similarity), np.nan)


def consistency(vectors: Array, speakers: Array, sides: Array, times: Array) -> tuple[Array, Array]:
    """The sides, and for each how well it agrees with itself and with its speaker's others: 1 is usual, 0 a stranger.

    `vectors` are centred and of unit length. A mean of pairwise cosines does not depend on how many there are.
    """
    names, first, index, counts = np.unique(sides, return_index=True, return_inverse=True, return_counts=True)
    sums, owners = group_sums(vectors, index), number(speakers)[first]
    rest, rest_counts = group_sums(sums, owners)[owners] - sums, np.bincount(owners, counts)[owners] - counts
    across = np.vecdot(sums, rest) / np.where(rest_counts, counts * rest_counts, np.nan)
    inside = np.full(len(names), np.nan)
    for side, rows in enumerate(np.split(np.lexsort((times, index)), np.cumsum(counts)[:-1])):
        if len(splits := np.arange(MIN_CUTS, len(rows) - MIN_CUTS + 1)):
            before = np.cumsum(vectors[rows], axis=0)[splits - 1]
            inside[side] = np.min(np.vecdot(before, sums[side] - before) / (splits * (len(rows) - splits)))
    return names, np.nan_to_num(np.fmin(_relative(across), _relative(inside)), nan=1.0)
