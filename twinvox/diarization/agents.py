"""Who, among the speakers of many calls, is an agent: a voice that recurs far more than those that it talks to."""

from itertools import combinations

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.backend.sides import slices
from twinvox.backend.transforms import length_norm
from twinvox.groups import group_sums, members_of, number

STRANGERS_QUANTILE, MARGIN = 0.9, 0.25  # one voice is this much of the way from those strangers' cosine to 1
LEAST_COSINE = 0.6  # where calls are all between a man and a woman, those strangers say too little
NEW_AT_ONCE, CARRIED = 2000, 1000  # clustering is quadratic, so each block meets only the commonest voices so far
LEAST_CALLS, TIMES_ITS_PARTNERS = 5, 3


def _same_voice_cosine(points: Array, calls: list[Array]) -> float:
    """Two speakers of one call are known to be strangers, and share their line."""
    strangers = [points[first] @ points[second] for own in calls for first, second in combinations(own, 2)]
    high = float(np.quantile(strangers, STRANGERS_QUANTILE))
    return max(high + MARGIN * (1 - high), LEAST_COSINE)


def _voices(points: Array, least_cosine: float) -> Array:
    """A number for each point, by average linkage."""
    voices, carried = np.arange(len(points)), np.zeros(0, int)
    for block in slices(len(points), NEW_AT_ONCE):
        rows = np.concatenate([carried, np.arange(len(points))[block]])
        if len(rows) > 1:
            tree = scipy.cluster.hierarchy.linkage(group_sums(points, voices, len(points))[rows], "average", "cosine")
            clusters = scipy.cluster.hierarchy.fcluster(tree, 1 - least_cosine, "distance") - 1
            renamed = np.arange(len(points))
            renamed[rows] = rows[np.unique(clusters, return_index=True)[1]][clusters]
            voices = renamed[voices]
        seen, counts = np.unique(voices[: block.stop], return_counts=True)
        carried = seen[np.argsort(-counts, kind="stable")[:CARRIED]]
    return voices


def find_agents(directions: Array, calls: Array) -> Array:
    """True for each speaker who is one. Where everybody recurs, as colleagues do, nobody is."""
    of_calls, points = members_of(calls := number(calls)), length_norm(directions)
    if not (with_several := [own for own in of_calls if len(own) > 1]):
        return np.zeros(len(calls), bool)
    voices = number(_voices(points, _same_voice_cosine(points, with_several)))
    counts = np.bincount(voices)[voices]
    rarest_of_call = np.array([counts[own].min() for own in of_calls])[calls]
    of_partners = np.array([np.median(rarest_of_call[own]) for own in members_of(voices)])[voices]
    return (counts >= LEAST_CALLS) & (counts >= TIMES_ITS_PARTNERS * of_partners)
