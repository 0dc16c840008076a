"""Baum-Welch statistics from aligned frames."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from twinvox.arrays import Array, compiled
from twinvox.ivector.ubm import Ubm

BATCH = 256  # utterances in one matrix product
Aligned = tuple[Array, Array]  # frames, and their (frame, component, posterior) rows


@dataclass(frozen=True)
class Stats:
    counts: Array  # N: (utterances, gaussians)
    firsts: Array  # F: (utterances, gaussians × dimensions), centred on the UBM's means, over its deviations


@compiled
def _add(frames: Array, posteriors: Array, counts: Array, sums: Array) -> None:
    for row in range(len(posteriors)):
        frame, c, weight = frames[int(posteriors[row, 0])], int(posteriors[row, 1]), posteriors[row, 2]
        counts[c] += weight
        target = sums[c]
        for d in range(len(frame)):
            target[d] += weight * frame[d]


@compiled
def _standardise(counts: Array, sums: Array, means: Array, scales: Array) -> None:
    for c in range(len(counts)):
        if counts[c] > 0:
            for d in range(sums.shape[1]):
                sums[c, d] = (sums[c, d] - counts[c] * means[c, d]) * scales[c, d]


def batches(ubm: Ubm, utterances: Iterable[Iterable[Aligned]], size: int = BATCH) -> Iterator[Stats]:
    """An utterance is the sum of its parts. Each batch overwrites the one before."""
    means, scales = ubm.means.astype(np.float32), ubm.scales
    counts, sums = np.empty((size, len(means)), np.float32), np.empty((size, *means.shape), np.float32)
    remaining = iter(utterances)
    while True:
        filled = 0
        for parts in islice(remaining, size):
            counts[filled], sums[filled] = 0, 0
            for frames, posteriors in parts:
                _add(frames, posteriors, counts[filled], sums[filled])
            _standardise(counts[filled], sums[filled], means, scales)
            filled += 1
        if not filled:
            return
        yield Stats(counts[:filled], sums[:filled].reshape(filled, -1))
