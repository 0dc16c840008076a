"""Baum-Welch statistics from aligned frames."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from twinvox.arrays import Array, compiled
from twinvox.ivector.ubm import Ubm
from twinvox.lanes import LANES, load, store

HALF_LANES = LANES // 2
BATCH = 512  # utterances in one matrix product
Aligned = tuple[Array, Array]  # frames, and their (frame, component, posterior) rows


@dataclass(frozen=True)
class Stats:
    counts: Array  # N: (utterances, gaussians)
    firsts: Array  # F: (utterances, gaussians × dimensions), centred on the UBM's means, over its deviations


@compiled
def add_frames(frames: Array, posteriors: Array, counts: Array, sums: Array) -> None:
    """To each component's count and sum, under (frame, component, posterior) rows."""
    width = frames.shape[1]
    wide, narrow = width - width % LANES, width - width % HALF_LANES
    for row in range(len(posteriors)):
        t, c, weight = np.uint32(posteriors[row, 0]), np.uint32(posteriors[row, 1]), posteriors[row, 2]
        counts[c] += weight
        for d in range(0, wide, LANES):
            store(sums, (c, d), load(sums, (c, d), LANES) + load(frames, (t, d), LANES) * weight)
        if narrow > wide:
            store(sums, (c, wide), load(sums, (c, wide), HALF_LANES) + load(frames, (t, wide), HALF_LANES) * weight)
        for d in range(narrow, width):
            sums[c, d] += frames[t, d] * weight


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
                add_frames(frames, posteriors, counts[filled], sums[filled])
            _standardise(counts[filled], sums[filled], means, scales)
            filled += 1
        if not filled:
            return
        yield Stats(counts[:filled], sums[:filled].reshape(filled, -1))
