"""VQ-VAD, steps 2 and 3 (Kinnunen and Rajan, ICASSP 2013): two codebooks trained on the utterance itself."""

from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array, compiled
from twinvox.features.denoise import SILENT_DB
from twinvox.features.pauses import near
from twinvox.groups import lowest
from twinvox.lanes import Lanes, as_bits, full, least, load, lowest_bit

CODEBOOK_SIZE = 16
CODEBOOK_CEPSTRA = 12
UNUSED_CODE = 1e9  # far from every frame
LAST_CODE = np.uint64(1 << CODEBOOK_SIZE - 1)  # its bit, so that one is always set
KMEANS_ITERATIONS = 5
MIN_FRAMES = 20
SHAPE_FRAMES, SHAPE_CEPSTRA = 10, 6
MIN_SHAPE_CHANGE = 0.6


@compiled
def _distances(points: Array, t: int, codebook: Array) -> Lanes:
    """Squared, from one frame to each code. A codebook is (dimensions, codes)."""
    distances = full(np.float32(0), CODEBOOK_SIZE)
    for d in range(len(codebook)):
        apart = load(codebook, (d, 0), CODEBOOK_SIZE) - points[t, d]
        distances += apart * apart
    return distances


@compiled
def _train_codebook(points: Array) -> Array:
    """k-means, started from evenly spaced frames, so that the same audio always gives the same codebook."""
    size, dimensions = min(CODEBOOK_SIZE, len(points)), min(CODEBOOK_CEPSTRA, points.shape[1])
    codebook = np.full((dimensions, CODEBOOK_SIZE), UNUSED_CODE, np.float32)
    for code in range(size):
        for d in range(dimensions):
            codebook[d, code] = points[code * len(points) // size, d]
    for _ in range(KMEANS_ITERATIONS):
        counts, sums = np.zeros(CODEBOOK_SIZE), np.zeros((CODEBOOK_SIZE, dimensions))
        for t in range(len(points)):
            distances = _distances(points, t, codebook)
            nearest = lowest_bit(as_bits(least(distances) >= distances) | LAST_CODE)
            counts[nearest] += 1
            for d in range(dimensions):
                sums[nearest, d] += points[t, d]
        for used in np.flatnonzero(counts):
            for d in range(dimensions):
                codebook[d, used] = sums[used, d] / counts[used]
    return codebook


@compiled
def _nearer_to_first(points: Array, first: Array, second: Array) -> Array:
    nearer = np.empty(len(points), np.bool_)
    for t in range(len(points)):
        nearer[t] = least(_distances(points, t, first)) <= least(_distances(points, t, second))
    return nearer


@compiled
def _shape_change(cepstra: Array, speech: Array) -> float:
    """How far the spectral shape of these frames moves between syllables. Noise only changes its level."""
    frames, shaping = np.flatnonzero(speech), range(1, min(1 + SHAPE_CEPSTRA, cepstra.shape[1]))
    steps, change = len(frames) // SHAPE_FRAMES - 1, 0.0
    for step in range(steps):
        for d in shaping:
            moved = np.float32(0)
            for i in range(step * SHAPE_FRAMES, (step + 1) * SHAPE_FRAMES):
                moved += cepstra[frames[i + SHAPE_FRAMES], d] - cepstra[frames[i], d]
            change += abs(float(moved))
    return change / max(steps * len(shaping) * SHAPE_FRAMES, 1)


@dataclass(frozen=True)
class VqVad:
    """`hangover` frames either side of speech count as speech too; the published method has none."""

    energy_floor: float
    hangover: int

    def __call__(self, cepstra: Array, energy: Array, tone: Array) -> Array:
        """True for each speech frame. `cepstra` are not liftered."""
        audible = np.flatnonzero(energy > SILENT_DB)
        backwards = audible[~tone[audible]][::-1]  # of equally loud frames, the last are taken
        if len(backwards) < MIN_FRAMES:
            return np.zeros(len(cepstra), bool)
        points = np.ascontiguousarray(cepstra, np.float32)
        quiet = _train_codebook(points[audible[lowest(energy[audible], len(audible) // 10)]])
        loud = _train_codebook(points[backwards[lowest(-energy[backwards], len(backwards) // 10)][::-1]])
        speech = _nearer_to_first(points, loud, quiet) & (energy > self.energy_floor) & ~tone
        if _shape_change(points, speech) < MIN_SHAPE_CHANGE:  # steady noise gets a "speech" codebook too
            return np.zeros(len(cepstra), bool)
        return near(speech, self.hangover) & (energy > SILENT_DB) & ~tone
