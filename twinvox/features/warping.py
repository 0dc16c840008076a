"""Deltas, and feature warping (Pelecanos and Sridharan, Odyssey 2001)."""

import functools

import numpy as np
import scipy

from twinvox.arrays import LANES, Array, compiled

WINDOW = 301
HALF = WINDOW // 2
AT_ONCE = 15  # comparisons in one pass; it divides HALF
LARGEST = np.finfo(np.float32).max
WARPED_RANGE = 3.0  # Φ⁻¹(1/602) is -2.94, so two bytes a value are exact to 0.00005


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


# The next two loops run along each track, and so vectorise. They add up several comparisons before they store a count.
@compiled
def _count_around(tracks: Array, below: Array) -> None:
    """For each frame that has half a window on both sides: how many of that window's values lie below its own."""
    for d in range(len(tracks)):
        centres, counts = tracks[d, HALF:], below[d, HALF : tracks.shape[1] - HALF]
        for step in range(2 * HALF // AT_ONCE):
            others = tracks[d, step * AT_ONCE + (step * AT_ONCE >= HALF) :]  # the centre itself is passed over
            for t in range(np.uint64(len(counts))):
                count = counts[t]
                for k in range(np.uint64(AT_ONCE)):
                    count = np.int32(count + np.int32(others[t + k] < centres[t]))
                counts[t] = count


@compiled
def _count_among(values: Array, window: Array, below: Array) -> None:
    """For frames that share one window, which is padded to a multiple of AT_ONCE."""
    for d in range(len(values)):
        centres, counts = values[d], below[d]
        for first in range(0, window.shape[1], AT_ONCE):
            others = window[d, first:]
            for t in range(np.uint64(len(counts))):
                count = counts[t]
                for k in range(np.uint64(AT_ONCE)):
                    count = np.int32(count + np.int32(others[k] < centres[t]))
                counts[t] = count


def _padded(tracks: Array, multiple: int) -> Array:
    """With values that lie below none."""
    padded = np.full((len(tracks), -(-tracks.shape[1] // multiple) * multiple), LARGEST)
    padded[:, : tracks.shape[1]] = tracks
    return padded


def _ranks_among(values: Array, window: Array) -> Array:
    centres = _padded(values, LANES)
    _count_among(centres, _padded(window, AT_ONCE), below := np.zeros(centres.shape, np.int32))
    return below[:, : values.shape[1]]


def _ranks(tracks: Array) -> Array:
    """From 0; both are (dimensions, frames). Frames near an end are ranked in the first or last whole window."""
    if tracks.shape[1] <= WINDOW:
        return np.ascontiguousarray(_ranks_among(tracks, tracks))
    _count_around(tracks, ranks := np.zeros(tracks.shape, np.int32))
    ranks[:, :HALF] = _ranks_among(tracks[:, :HALF], tracks[:, :WINDOW])
    ranks[:, -HALF:] = _ranks_among(tracks[:, -HALF:], tracks[:, -WINDOW:])
    return ranks


@functools.cache
def _quantiles(window: int) -> Array:
    return scipy.special.ndtri((np.arange(window) + 0.5) / window).astype(np.float32)


@compiled
def _by_frame(ranks: Array, quantiles: Array) -> Array:
    out = np.empty((ranks.shape[1], len(ranks)), np.float32)
    for t in range(len(out)):
        for d in range(len(ranks)):
            out[t, d] = quantiles[np.uint32(ranks[d, t])]
    return out


def warp(features: Array) -> Array:
    """Φ⁻¹((r - ½)/N), with r the frame's rank in its window of N frames. Ties share the lowest rank."""
    if not len(features):
        return features
    return _by_frame(_ranks(np.ascontiguousarray(features.T, np.float32)), _quantiles(min(WINDOW, len(features))))
