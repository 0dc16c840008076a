"""Find who recurs among one place's unlabelled recordings, though the place makes them all sound alike."""

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.backend.clusters import average_linkage
from twinvox.backend.strangers import upper_tail
from twinvox.groups import off_diagonal

SHOULDER, TAIL = 0.5, 0.2  # shares of same-sex strangers, both far larger than the share of pairs that are one person
LINK_SHARE = 0.0005
NEAREST_SHARE = LOW_SHARE = 0.25
OWN_SHARE = 0.68  # of the way from strangers to a recording's score against itself; only one person gets further


def _above_local_strangers(scores: Array) -> Array:
    """Positive for a pair that stands out among these recordings. It takes many voices to show that."""
    levels = np.quantile(off_diagonal(scores), 1 - NEAREST_SHARE, axis=1)
    levelled = scores - (levels[:, None] + levels) / 2
    shoulder, tail = (upper_tail(levelled[np.triu_indices(len(scores), 1)], share) for share in (SHOULDER, TAIL))
    return levelled - shoulder - (tail - shoulder) * scipy.special.ndtri(LINK_SHARE) / scipy.special.ndtri(TAIL)


def near_its_own(scores: Array, usual: float) -> Array:
    """For each pair, a score that no place explains. `scores` are of first halves against second halves.

    Strangers lie at `usual`, or where the low scores do. Those count only so far, since all may be one person's.
    """
    own = scores.diagonal()
    strangers = np.clip(np.quantile(scores, LOW_SHARE), usual, max(usual, (usual + np.median(own)) / 2))
    return strangers + OWN_SHARE * ((own[:, None] + own) / 2 - strangers)


def find_voices(scores: Array, sure: Array) -> Array:
    """A voice's number for each recording. A pair that scores above `sure` is one person, however few are there."""
    if len(scores) < 2:
        return np.zeros(len(scores), int)
    scores = (scores + scores.T) / 2
    return average_linkage(np.maximum(scores - sure, _above_local_strangers(scores)), 0)
