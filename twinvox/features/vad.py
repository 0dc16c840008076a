"""VQ-VAD, steps 2 and 3 (Kinnunen and Rajan, ICASSP 2013): two codebooks trained on the utterance itself."""

from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array, compiled
from twinvox.features.denoise import SILENT_DB

CODEBOOK_SIZE = 16
CODEBOOK_CEPSTRA = 12
KMEANS_ITERATIONS = 5
MIN_FRAMES = 20
SHAPE_FRAMES = 10
MIN_SHAPE_CHANGE = 0.6


@compiled
def _nearest(points: Array, codebook: Array) -> tuple[Array, Array]:
    """Index of, and squared distance to, the nearest code; `points` is (dimensions, frames)."""
    count = points.shape[1]
    index, least = np.zeros(count, np.int32), np.full(count, 1e30, np.float32)
    distance = np.empty(count, np.float32)
    for code in range(len(codebook)):
        distance[:] = 0
        for d in range(len(points)):
            row, centre = points[d], codebook[code, d]
            for t in range(count):
                distance[t] += (row[t] - centre) * (row[t] - centre)
        for t in range(count):
            index[t] = code if distance[t] < least[t] else index[t]
            least[t] = min(least[t], distance[t])
    return index, least


@compiled
def _move_to_means(points: Array, index: Array, codebook: Array) -> None:
    counts = np.zeros(len(codebook))
    for t in range(len(index)):
        counts[index[t]] += 1
        for d in range(len(points)):
            codebook[index[t], d] += (points[d, t] - codebook[index[t], d]) / counts[index[t]]


def _train_codebook(points: Array) -> Array:
    """k-means, started from evenly spaced frames, so that the same audio always gives the same codebook."""
    points = np.ascontiguousarray(points)
    size = min(CODEBOOK_SIZE, points.shape[1])
    codebook = points.T[np.arange(size) * points.shape[1] // size].copy()
    for _ in range(KMEANS_ITERATIONS):
        _move_to_means(points, _nearest(points, codebook)[0], codebook)
    return codebook


def shape_change(cepstra: Array) -> float:
    """How far the spectral shape of these frames moves between syllables. Noise only changes its level."""
    whole = len(cepstra) // SHAPE_FRAMES * SHAPE_FRAMES
    if whole < 2 * SHAPE_FRAMES:
        return 0.0
    shapes = cepstra[:whole, 1:7].reshape(-1, SHAPE_FRAMES, 6).mean(axis=1)
    return float(np.abs(np.diff(shapes, axis=0)).mean())


@dataclass(frozen=True)
class VqVad:
    """`hangover` frames either side of speech count as speech too; the published method has none."""

    energy_floor: float
    hangover: int

    def __call__(self, cepstra: Array, energy: Array, tone: Array) -> Array:
        """True for each speech frame. `cepstra` are not liftered."""
        audible = np.flatnonzero(energy > SILENT_DB)
        by_energy = audible[np.argsort(energy[audible], kind="stable")]
        candidates = by_energy[~tone[by_energy]]
        if len(candidates) < MIN_FRAMES:
            return np.zeros(len(cepstra), bool)
        points = np.ascontiguousarray(cepstra[:, :CODEBOOK_CEPSTRA].T)
        quiet = _train_codebook(points[:, np.sort(by_energy[: len(by_energy) // 10])])
        loud = _train_codebook(points[:, np.sort(candidates[-(len(candidates) // 10) :])])
        speech = (_nearest(points, loud)[1] <= _nearest(points, quiet)[1]) & (energy > self.energy_floor) & ~tone
        if shape_change(cepstra[speech]) < MIN_SHAPE_CHANGE:  # steady noise gets a "speech" codebook too
            return np.zeros(len(cepstra), bool)
        widened = np.convolve(speech, np.ones(2 * self.hangover + 1))[self.hangover :][: len(speech)] > 0
        return widened & (energy > SILENT_DB) & ~tone
