"""An utterance's statistics as one long vector. It keeps what a T trained on few speakers has no direction for."""

import math

import numpy as np

from twinvox.arrays import Array, compiled
from twinvox.ivector.stats import Stats
from twinvox.ivector.ubm import Ubm

RELEVANCE = 4.0
SECOND_DELTA_SHARE = 0.4
LEVELS_PER_DEVIATION = 16  # a byte a value then covers ±8 deviations


@compiled
def _common_offset(counts: Array, firsts: Array, scales: Array) -> Array:
    """The one shift of all the frames that makes them most likely. `scales` are the UBM's 1/σ."""
    pull, precision = np.zeros(firsts.shape[1], np.float32), np.zeros(firsts.shape[1], np.float32)
    for c in range(len(counts)):
        first, scale = firsts[c], scales[c]
        for d in range(len(first)):
            pull[d] += first[d] * scale[d]
            precision[d] += counts[c] * scale[d] * scale[d]
    return pull / np.maximum(precision, np.float32(1e-6))


@compiled
def _levels(counts: Array, firsts: Array, scales: Array, offset: Array, width: int) -> Array:
    levels = np.empty((len(firsts), width), np.int8)
    for c in range(len(counts)):
        first, scale, count, out = firsts[c], scales[c], counts[c], levels[c]
        gain = np.float32(LEVELS_PER_DEVIATION) / np.sqrt(count + np.float32(RELEVANCE))
        for d in range(width):
            level = np.rint((first[d] - count * offset[d] * scale[d]) * gain)
            out[d] = np.int32(min(max(level, np.float32(-127)), np.float32(127)))
    return levels


def useful_width(cepstra: int) -> int:
    """The first columns of the features. The second deltas of the higher cepstra hardly tell voices apart."""
    return 2 * cepstra + math.ceil(SECOND_DELTA_SHARE * cepstra)


def supervector(ubm: Ubm, stats: Stats, row: int, centred: bool, width: int | None = None) -> Array:
    """F_c / √(N_c + r), whose noise is about the same in every component, as (gaussians, width) int8.

    Warping a few seconds shifts all their frames, by whichever sounds they happen to hold. `centred` takes that off.
    """
    counts, firsts = stats.counts[row], stats.firsts[row].reshape(ubm.means.shape)
    offset = _common_offset(counts, firsts, ubm.scales) if centred else np.zeros(firsts.shape[1], np.float32)
    return _levels(counts, firsts, ubm.scales, offset, firsts[:, :width].shape[1])
