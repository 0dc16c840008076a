"""Deltas, and feature warping (Pelecanos and Sridharan, Odyssey 2001)."""

import functools

import numpy as np
import scipy

from twinvox.arrays import Array, compiled
from twinvox.lanes import full, load, store

WINDOW = 301
COLUMNS = 16  # that are ranked at once; a window of them stays in the fastest cache


@compiled
def deltas(features: Array) -> Array:
    """The regression slope over two frames each side, with the edge frames repeated."""
    out, last = np.empty_like(features), len(features) - 1
    for t in range(len(features)):
        back2, back1 = features[max(t - 2, 0)], features[max(t - 1, 0)]
        ahead1, ahead2 = features[min(t + 1, last)], features[min(t + 2, last)]
        for d in range(features.shape[1]):
            out[t, d] = (ahead1[d] - back1[d] + np.float32(2) * (ahead2[d] - back2[d])) / np.float32(10)
    return out


def add_deltas(cepstra: Array) -> Array:
    slopes = deltas(cepstra)
    return np.hstack([cepstra, slopes, deltas(slopes)])


def lower_columns(width: int, cepstra: int) -> Array:
    """Where the first cepstra and their deltas stand, in features of this width."""
    lower = np.arange(min(cepstra, width // 3))
    return np.concatenate([lower, width // 3 + lower])


@compiled
def _in_order(bits: np.int32) -> np.int32:
    """From a float's bits, a whole number that orders as it does, and is quicker to compare."""
    return bits if bits >= 0 else -(bits & 0x7FFFFFFF)


@compiled
def _look_up_ranks(features: Array, quantiles: Array) -> Array:
    """There is a quantile for each rank. Frames near an end are ranked in the first or last whole window."""
    (frames, width), window = features.shape, len(quantiles)
    out, strip = np.empty((frames, width), np.float32), np.zeros((frames, COLUMNS), np.int32)
    bits, ranks = features.view(np.int32), np.empty(COLUMNS, np.int32)
    for left in range(0, width, COLUMNS):
        columns = np.uint64(min(COLUMNS, width - left))
        for t in range(frames):
            for d in range(columns):
                strip[t, d] = _in_order(bits[t, np.uint64(left) + d])
        for t in range(frames):
            first = min(max(t - window // 2, 0), frames - window)
            own, below = load(strip, (t, 0), COLUMNS), full(np.int32(0), COLUMNS)
            for other in range(first, first + window):
                below += load(strip, (other, 0), COLUMNS) < own
            store(ranks, (0,), below)
            for d in range(columns):
                out[t, np.uint64(left) + d] = quantiles[np.uint32(ranks[d])]
    return out


@functools.cache
def _quantiles(window: int) -> Array:
    return scipy.special.ndtri((np.arange(window) + 0.5) / window).astype(np.float32)


def warp(features: Array) -> Array:
    """Φ⁻¹((r - ½)/N), with r the frame's rank in its window of N frames. Ties share the lowest rank."""
    return _look_up_ranks(np.ascontiguousarray(features, np.float32), _quantiles(min(WINDOW, len(features))))
