"""Find sides whose label looks wrong: a transferred call, or a recording filed under another speaker."""

import numpy as np

from twinvox.arrays import Array
from twinvox.groups import group_sums, number

SUSPECT_BELOW = 0.2  # of the usual similarity; different speakers average 0
MIN_CUTS = 2  # each side of a change of speaker


def _relative(similarity: Array) -> Array:
    usual = np.median(similarity[~np.isnan(similarity)]) if not np.isnan(similarity).all() else 0
    return similarity / usual if usual > 0 else np.full(len(similarity), np.nan)


def _across_sides(sums: Array, counts: Array, owners: Array) -> Array:
    """Each side's mean cosine with its speaker's other sides; NaN if there are none."""
    rest, rest_counts = group_sums(sums, owners)[owners] - sums, np.bincount(owners, counts)[owners] - counts
    return np.vecdot(sums, rest) / np.where(rest_counts, counts * rest_counts, np.nan)


def _across_the_worst_split(vectors: Array) -> float:
    """The lowest mean cosine between the cuts before some moment and those after it; NaN if they are too few."""
    splits = np.arange(MIN_CUTS, len(vectors) - MIN_CUTS + 1)
    if not len(splits):
        return np.nan
    sums = np.cumsum(vectors, axis=0)
    before = sums[splits - 1]
    return np.min(np.vecdot(before, sums[-1] - before) / (splits * (len(vectors) - splits)))


def consistency(vectors: Array, speakers: Array, sides: Array, times: Array) -> tuple[Array, Array]:
    """The sides, and for each how well it agrees with itself and with its speaker's others: 1 is usual, 0 a stranger.

    `vectors` are centred and of unit length. A mean of pairwise cosines does not depend on how many there are.
    """
    names, first, index, counts = np.unique(sides, return_index=True, return_inverse=True, return_counts=True)
    across = _across_sides(group_sums(vectors, index), counts, number(speakers)[first])
    rows_in_time_order = np.split(np.lexsort((times, index)), np.cumsum(counts)[:-1])
    inside = np.array([_across_the_worst_split(vectors[rows]) for rows in rows_in_time_order])
    return names, np.nan_to_num(np.fmin(_relative(across), _relative(inside)), nan=1.0)
