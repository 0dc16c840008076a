"""The universal background model: a diagonal GMM, grown by splitting and trained by EM.

Some columns of the features may decide alone which component a frame belongs to. The higher cepstra say more of the
voice than of the sound, so where they take part, components go to single training speakers, and serve new ones badly.
"""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twinvox.arrays import LANES, Array, compiled

BLOCK_FRAMES = 256  # a block's log likelihoods stay in the cache
CHUNK_FRAMES = 16384  # the unit of parallel work; fixed, so that sums do not depend on the number of threads
VARIANCE_FLOOR = 0.01  # warped features have unit variance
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


def powers_of(frames: Array) -> Array:
    return np.hstack([np.ones((len(frames), 1), np.float32), frames, frames * frames])


@compiled
def _add_moments(scores: Array, bests: Array, powers: Array, moments: Array) -> float:
    """Adds each frame's powers under its posteriors, and returns the frames' log likelihood."""
    near, shares = np.empty(scores.shape[1] + 1, np.uint32), np.empty(scores.shape[1], np.float32)
    log_likelihood = 0.0
    for t in range(len(scores)):
        row, power, floor, count = scores[t], powers[t], bests[t] - np.float32(NEGLIGIBLE_NATS), 0
        for c in range(len(row)):  # it always stores and seldom advances, which needs no branch
            near[np.uint32(count)] = c
            count += row[c] >= floor
        total = np.float32(0)
        for i in range(count):
            shares[i] = np.exp(row[near[i]] - bests[t])
            total += shares[i]
        for i in range(count):
            sums, posterior = moments[near[i]], shares[i] / total
            for d in range(len(power)):
                sums[d] += posterior * power[d]
        log_likelihood += bests[t] + np.log(total)
    return log_likelihood


@dataclass(frozen=True)
class Ubm:
    weights: Array  # (gaussians,)
    means: Array  # (gaussians, dimensions)
    variances: Array  # (gaussians, dimensions)
    deciding: Array | None = None  # the columns that the posteriors come from; None for all

    def save(self) -> dict[str, Array]:
        arrays = {"weights": self.weights, "means": self.means, "variances": self.variances}
        return arrays if self.deciding is None else arrays | {"deciding": self.deciding}

    @staticmethod
    def load(arrays: Mapping[str, Array]) -> "Ubm":
        deciding = arrays["deciding"].astype(int) if "deciding" in arrays else None
        return Ubm(arrays["weights"], arrays["means"], arrays["variances"], deciding)

    @property
    def columns(self) -> Array:
        return np.arange(self.means.shape[1]) if self.deciding is None else self.deciding

    @cached_property
    def scales(self) -> Array:
        """1/σ."""
        return (self.variances**-0.5).astype(np.float32)

    @cached_property
    def marginal(self) -> "Ubm":
        """Over the deciding columns."""
        return Ubm(self.weights, self.means[:, self.columns], self.variances[:, self.columns])

    @cached_property
    def coefficients(self) -> Array:
        """log w_c N(x; m_c, v_c) = [1, x, x²] · column c."""
        constant = np.log(self.weights) - 0.5 * np.sum(
            np.log(2 * np.pi * self.variances) + self.means**2 / self.variances, axis=1
        )
        columns = np.column_stack([constant, self.means / self.variances, -0.5 / self.variances])
        return np.ascontiguousarray(columns.T, np.float32)

    def accumulate(self, frames: Array, columns: Array | None = None) -> UbmStats:
        """The E-step. The frames may be wider than the model, which then sees these `columns`."""
        powers = powers_of(frames)
        seen = powers if columns is None else powers_of(frames[:, columns])
        width = powers.shape[1]
        powers = np.pad(powers, ((0, 0), (0, -width % LANES)))
        moments, log_likelihood = np.zeros((len(self.weights), powers.shape[1]), np.float32), 0.0
        for first in range(0, len(frames), BLOCK_FRAMES):
            scores = seen[first : first + BLOCK_FRAMES] @ self.coefficients
            log_likelihood += _add_moments(scores, scores.max(axis=1), powers[first:], moments)
        return UbmStats(moments[:, :width].astype(float), log_likelihood)

    @staticmethod
    def update(moments: Array) -> "Ubm":
        """The M-step."""
        counts, (sums, squares) = moments[:, 0] + PRIOR_FRAMES, np.split(moments[:, 1:], 2, axis=1)
        means, squares = sums / counts[:, None], (squares + PRIOR_FRAMES) / counts[:, None]
        return Ubm(counts / counts.sum(), means, np.maximum(squares - means**2, VARIANCE_FLOOR))

    def split(self, size: int) -> "Ubm":
        """Halve the heaviest components, up to `size` in all."""
        chosen = np.argsort(-self.weights, kind="stable")[: size - len(self.weights)]
        signs = np.random.default_rng(size).choice([-1, 1], self.means[chosen].shape)
        step = 0.2 * signs * np.sqrt(self.variances[chosen])
        weights, means = self.weights.copy(), self.means.copy()
        weights[chosen] /= 2
        means[chosen] -= step
        return Ubm(
            np.concatenate([weights, weights[chosen]]),
            np.vstack([means, self.means[chosen] + step]),
            np.vstack([self.variances, self.variances[chosen]]),
        )


def schedule(num_gauss: int, final_iterations: int) -> list[int]:
    """The number of components in each iteration."""
    smaller = [2**power for power in range(num_gauss.bit_length()) if 2**power < num_gauss]
    return [size for size in smaller for _ in range(ITERATIONS_PER_SPLIT)] + [num_gauss] * final_iterations


def _summed(accumulate: Callable[[Array], UbmStats], frames: Array, mapper: Mapper) -> UbmStats:
    chunks = [frames[first : first + CHUNK_FRAMES] for first in range(0, len(frames), CHUNK_FRAMES)]
    return functools.reduce(UbmStats.plus, mapper(accumulate, chunks))


def iterate(ubm: Ubm | None, frames: Array, size: int, last_size: int, mapper: Mapper = map) -> tuple[Ubm, float]:
    """One step of `schedule` on shuffled frames. Returns the new model and the old one's log likelihood a frame."""
    ubm = ubm or Ubm(np.ones(1), np.zeros((1, frames.shape[1])), np.ones((1, frames.shape[1])))
    if size > len(ubm.weights):
        ubm = ubm.split(size)
    if size < last_size:
        frames = frames[: max(CHUNK_FRAMES, size * FRAMES_PER_GAUSSIAN_WHILE_GROWING)]
    stats = _summed(ubm.accumulate, frames, mapper)
    return Ubm.update(stats.moments), stats.log_likelihood / len(frames)


def widen(narrow: Ubm, frames: Array, columns: Array, mapper: Mapper = map) -> Ubm:
    """One more iteration of a model of these columns, which gives each component the other columns' moments too."""
    stats = _summed(functools.partial(narrow.accumulate, columns=columns), frames, mapper)
    return replace(Ubm.update(stats.moments), deciding=columns)
