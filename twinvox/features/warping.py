"""Deltas, and feature warping (Pelecanos and Sridharan, Odyssey 2001)."""

import numpy as np
import scipy

from twinvox.arrays import Array, compiled

WINDOW = 301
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


@compiled
def _count_below(tracks: Array, window: int, quantiles: Array) -> Array:
    """`tracks` is (dimensions, frames); each inner loop runs along one track, which lets it vectorise."""
    frames, half = tracks.shape[1], window // 2
    out = np.empty((frames, len(tracks)), np.float32)
    for d in range(len(tracks)):
        track = tracks[d]
        for t in range(frames):
            start = np.uint64(min(max(t - half, 0), frames - window))
            below, centre = np.int32(0), track[t]
            for k in range(np.uint64(window)):
                below = np.int32(below + np.int32(track[start + k] < centre))
            out[t, d] = quantiles[below]
    return out


def warp(features: Array) -> Array:
    """Φ⁻¹((r - ½)/N), with r the frame's rank in its window of N frames. Ties share the lowest rank."""
    window = min(WINDOW, len(features))
    if not window:
        return features
    quantiles = scipy.special.ndtri((np.arange(window) + 0.5) / window).astype(np.float32)
    return _count_below(np.ascontiguousarray(features.T, np.float32), window, quantiles)
