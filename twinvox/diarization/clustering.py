"""Whose is each window? Start with too many speakers, and merge the likeliest pair until none is likely.

VBx moves the windows after every merge. It does not decide the number: given minutes of speech, it finds several
speakers in one voice, and given seconds, one in several.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from twinvox import limits
from twinvox.arrays import Array
from twinvox.data.cuts import spread
from twinvox.diarization.vbx import SPEAKER_SCALE, vbx
from twinvox.diarization.windows import Windows
from twinvox.groups import group_means, number

USUAL_LIKENESS = 0.45  # the cosine of two windows of one speaker
PRIOR_PAIRS = 2  # what that guess is worth
WINDOWS_PER_SEED, SEEDS, WINDOWS_PER_FURTHER_SEED = 3, 16, 80
MOST_LINKED = 3000  # Ward's method is quadratic, so of more windows it gets a sample
AMPLE_WEIGHT = 35  # more speech proves no more: the voice of a long meeting drifts, and it may hold many others
BLEND_SHARE = 0.1  # of the speech; a recording is its main speaker's if the others have less


@dataclass(frozen=True)
class Merging:
    """The log odds that two clusters are one speaker, by logistic regression on talks among training readers."""

    offset: float
    by_agreement: float
    by_fewness: float
    by_share: float


MERGING = {"ivector": Merging(-10.2, 10.4, 7.7, -1.0), "network": Merging(-14.9, 15.5, 7.5, -1.1)}


def agreement(windows: Windows, labels: Array) -> Array:
    """(clusters, clusters): the cosine that two clusters' means would have, if each had endless speech.

    It is the mean cosine of windows across the two, over the geometric mean of that within each.
    """
    means, totals = windows.means(labels), np.bincount(labels, windows.weights)
    across, squares = means @ means.T, np.bincount(labels, windows.weights**2)
    sums, pairs = across.diagonal() * totals**2 - squares, totals**2 - squares  # less each window against itself
    overall = (sums.sum() + PRIOR_PAIRS * USUAL_LIKENESS) / (pairs.sum() + PRIOR_PAIRS)
    within = np.maximum((sums + PRIOR_PAIRS * overall) / (pairs + PRIOR_PAIRS), 1e-3)
    return across / np.sqrt(np.outer(within, within))


def odds_of_one_speaker(windows: Windows, labels: Array, merging: Merging) -> Array:
    """(clusters, clusters), as logs. Any voice has a few odd windows, so a small cluster needs more proof."""
    totals = np.bincount(labels, windows.weights)
    smaller = np.minimum.outer(totals, totals).clip(max=AMPLE_WEIGHT)
    share = smaller / min(totals.sum(), 2 * AMPLE_WEIGHT)
    odds = merging.offset + merging.by_agreement * agreement(windows, labels)
    odds += merging.by_fewness / np.sqrt(smaller) + merging.by_share * np.log(share)
    np.fill_diagonal(odds, -np.inf)
    return odds


def seed_labels(windows: Windows, at_least: int) -> Array:
    """More clusters than there can be speakers."""
    count = min(len(windows) // WINDOWS_PER_SEED, SEEDS + len(windows) // WINDOWS_PER_FURTHER_SEED, limits.SPEAKERS)
    rows = spread(len(windows), MOST_LINKED)
    tree = scipy.cluster.hierarchy.linkage(sample := windows.directions[rows], "ward")
    of_sample = scipy.cluster.hierarchy.fcluster(tree, max(count, at_least), "maxclust") - 1
    labels = (windows.directions @ group_means(sample, of_sample).T).argmax(axis=1)
    labels[rows] = of_sample
    return labels


def reassigned(windows: Windows, labels: Array, speaker_scale: float = SPEAKER_SCALE) -> Array:
    """By VBx, about the recording's own mean, since what its speakers share is their room and their line."""
    dimensions = windows.directions.shape[1]
    points = (windows.directions - windows.directions.mean(axis=0)) * np.sqrt(2 * dimensions)  # ε is half a window
    return number(vbx(points, np.ones(dimensions), windows.weights, labels, speaker_scale))


def cluster(windows: Windows, merging: Merging, speakers: int | None = None) -> Array:
    """A speaker's number for each window. With `speakers`, there are that many, if there are as many windows."""
    if len(windows) < 2 or speakers == 1:
        return np.zeros(len(windows), int)
    labels, fewest = seed_labels(windows, at_least=max(2, speakers or 0)), speakers or 1
    while True:
        moved = reassigned(windows, labels)
        labels = moved if moved.max() + 1 >= fewest else labels
        odds = odds_of_one_speaker(windows, labels, merging)
        if labels.max() + 1 <= fewest or (speakers is None and odds.max() < 0):
            return labels
        kept, merged = np.unravel_index(odds.argmax(), odds.shape)
        labels = number(np.where(labels == merged, kept, labels))


def is_blend(windows: Windows, labels: Array) -> bool:
    totals = np.bincount(labels, windows.weights)
    return len(totals) > 1 and bool(totals.max() <= (1 - BLEND_SHARE) * totals.sum())
