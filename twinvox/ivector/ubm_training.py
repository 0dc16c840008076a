"""Train the UBM by EM, doubling its components on the way."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from twinvox.arrays import Array
from twinvox.ivector.alignment import BLOCK_FRAMES, Aligner, expand
from twinvox.ivector.stats import add_frames
from twinvox.ivector.ubm import Ubm

CHUNK_FRAMES = 16384  # the unit of parallel work; fixed, so that sums do not depend on the number of threads
FRAMES_PER_GAUSSIAN_WHILE_GROWING = 150
ITERATIONS_PER_SPLIT = 3
NEGLIGIBLE_NATS = 7.0  # a component this far below a frame's best gets no share of it
PRIOR_FRAMES = 1e-6  # of unit variance, for a component that no frame chose


@dataclass(frozen=True)
class UbmStats:
    moments: Array  # (gaussians, 1 + 2 dimensions): the sums of 1, x and x² under each posterior
    log_likelihood: float

    def plus(self, other: "UbmStats") -> "UbmStats":
        return UbmStats(self.moments + other.moments, self.log_likelihood + other.log_likelihood)


Mapper = Callable[..., Iterable[UbmStats]]  # map, or a pool's


def expect(ubm: Ubm, frames: Array, columns: Array | None = None, mapper: Mapper = map) -> UbmStats:
    """The E-step. The frames may be wider than the model, which then sees these `columns`."""
    gaussians, every_column = len(ubm.weights), np.arange(frames.shape[1])
    aligner = Aligner(ubm, np.exp(-NEGLIGIBLE_NATS), most=gaussians)

    def of_chunk(start: int) -> UbmStats:
        counts, sums = np.zeros(gaussians, np.float32), np.zeros((gaussians, 2 * len(every_column)), np.float32)
        chunk, log_likelihood = frames[start : start + CHUNK_FRAMES], 0.0
        for first in range(0, len(chunk), BLOCK_FRAMES):
            block = chunk[first : first + BLOCK_FRAMES]
            posteriors, own = aligner.block(block if columns is None else block.take(columns, axis=1))
            add_frames(expand(block, every_column)[:, 1:].copy(), posteriors, counts, sums)
            log_likelihood += own
        return UbmStats(np.column_stack([counts, sums]).astype(float), log_likelihood)

    return functools.reduce(UbmStats.plus, mapper(of_chunk, range(0, len(frames), CHUNK_FRAMES)))


def maximise(moments: Array) -> Ubm:
    """The M-step."""
    dimensions = moments.shape[1] // 2
    return Ubm.of_moments(moments + PRIOR_FRAMES * np.repeat([1, 0, 1], [1, dimensions, dimensions]))


def split(ubm: Ubm, size: int) -> Ubm:
    """Halve the heaviest components, up to `size` in all."""
    chosen = np.argsort(-ubm.weights, kind="stable")[: size - len(ubm.weights)]
    signs = np.random.default_rng(size).choice([-1, 1], ubm.means[chosen].shape)
    step = 0.2 * signs * np.sqrt(ubm.variances[chosen])
    weights, means = ubm.weights.copy(), ubm.means.copy()
    weights[chosen] /= 2
    means[chosen] -= step
    return Ubm(
        np.concatenate([weights, weights[chosen]]),
        np.vstack([means, ubm.means[chosen] + step]),
        np.vstack([ubm.variances, ubm.variances[chosen]]),
    )


def schedule(num_gauss: int, final_iterations: int) -> list[int]:
    """The number of components in each iteration."""
    smaller = [2**power for power in range(num_gauss.bit_length()) if 2**power < num_gauss]
    return [size for size in smaller for _ in range(ITERATIONS_PER_SPLIT)] + [num_gauss] * final_iterations


def iterate(ubm: Ubm | None, frames: Array, size: int, last_size: int, mapper: Mapper = map) -> tuple[Ubm, float]:
    """One step of `schedule` on shuffled frames. Returns the new model and the old one's log likelihood a frame."""
    ubm = ubm or Ubm(np.ones(1), np.zeros((1, frames.shape[1])), np.ones((1, frames.shape[1])))
    if size > len(ubm.weights):
        ubm = split(ubm, size)
    if size < last_size:
        frames = frames[: max(CHUNK_FRAMES, size * FRAMES_PER_GAUSSIAN_WHILE_GROWING)]
    stats = expect(ubm, frames, mapper=mapper)
    return maximise(stats.moments), stats.log_likelihood / len(frames)


def widen(narrow: Ubm, frames: Array, columns: Array, mapper: Mapper = map) -> Ubm:
    """One more iteration of a model of these columns, which gives each component the other columns' moments too."""
    return replace(maximise(expect(narrow, frames, columns, mapper).moments), deciding=columns)
