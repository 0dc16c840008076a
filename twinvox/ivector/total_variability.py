"""The total-variability model: i-vector extraction, and EM with minimum divergence.

    L = I + Σ_c N_c T_cᵀ Σ_c⁻¹ T_c        w = L⁻¹ Σ_c T_cᵀ Σ_c⁻¹ F_c

Σ_c⁻¹ is the identity in the published model, as the statistics are standardised, and --posterior-scale times that in
the cross-fitted one. Symmetric matrices are kept as packed triangles, so that one matrix product gives a whole batch
its precisions, and one more its accumulators.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.ivector.stats import Stats
from twinvox.ivector.supervector import RELEVANCE
from twinvox.ivector.ubm import Ubm

RIDGE = 0.02  # in frames; keeps the M-step finite for a component that none chose
REALIGNMENT_GAIN = 2.0  # one M-step goes only part of the way that EM would, since no frame is aligned anew


def initial_loadings(ubm: Ubm, batches: Iterable[Stats], count: int, rank: int) -> Array:
    """The principal axes of `count` utterances' statistics, each scaled so that its noise is alike in all components.

    On held-out speakers, one EM iteration from here does better than five from a random start.
    """
    rows, filled = np.zeros((max(count, rank), *ubm.means.shape), np.float32), 0
    for stats in batches:
        scales = ((stats.counts + RELEVANCE) * stats.counts.sum(axis=1, keepdims=True)) ** -0.5
        np.multiply(
            stats.firsts.reshape(len(scales), *ubm.means.shape), scales[:, :, None], out=rows[filled:][: len(scales)]
        )
        filled += len(scales)
    flat = rows.reshape(len(rows), -1)
    mixtures = np.linalg.eigh(flat @ flat.T)[1][:, : -rank - 1 : -1]  # with so few rows, solved on their inner products
    loadings = flat.T @ (mixtures * np.sign(mixtures[np.abs(mixtures).argmax(axis=0), np.arange(rank)]))
    loadings /= np.repeat(np.sqrt(count * ubm.weights), ubm.means.shape[1]).astype(np.float32)[:, None]
    return loadings


def centre_without(offsets_of_all: Array, offsets_of_the_rest: Array) -> Array:
    """About where the UBM's means would lie had some speakers been left out, in its deviations from where they do.

    The means sit amid the speakers whom they have seen, which makes those look less alike than new speakers do.
    """
    return (REALIGNMENT_GAIN * (offsets_of_the_rest - offsets_of_all)).astype(np.float32)


def _pack(matrix: Array) -> Array:
    return scipy.linalg.lapack.strttp(matrix, uplo="L")[0]


def _unpack(packed: Array, rank: int) -> Array:
    """The lower triangle, which is all that LAPACK reads."""
    return scipy.linalg.lapack.stpttr(rank, packed, uplo="L")[0]


def _cholesky(packed: Array, rank: int, added_to_diagonal: float) -> Array:
    matrix = _unpack(packed, rank)
    matrix.T.flat[:: rank + 1] += np.float32(added_to_diagonal)
    factor, failed = scipy.linalg.lapack.spotrf(matrix, lower=True, overwrite_a=True, clean=False)
    if failed:
        raise np.linalg.LinAlgError("a total-variability matrix is not positive definite")
    return factor


def _inverse(factor: Array) -> Array:
    """The lower triangle, from a Cholesky factor. It takes half the time of LAPACK's spotri."""
    identity = np.eye(len(factor), dtype=np.float32, order="F")
    root = scipy.linalg.blas.strsm(1.0, factor, identity, lower=True, overwrite_b=True)
    return scipy.linalg.lapack.slauum(root, lower=True, overwrite_c=True)[0]


def _second_moment(mean: Array, covariance: Array) -> Array:
    """Packed. The covariance is overwritten."""
    return _pack(scipy.linalg.blas.ssyr(1.0, mean, lower=True, a=covariance, overwrite_a=True))


def _add_product(total: Array, left: Array, right: Array) -> None:
    """total += leftᵀ right, with no temporary of total's size."""
    scipy.linalg.blas.sgemm(1.0, right.T, left.T, beta=1.0, c=total.T, trans_b=True, overwrite_c=True)


@dataclass
class Accumulators:
    cross: Array  # (gaussians × dimensions, rank): Σ_u F_c wᵀ
    moments: Array  # (gaussians + 1, packed): Σ_u N_c (L⁻¹ + w wᵀ); the last row is that sum without N_c
    offsets: Array  # (gaussians, 1 + dimensions): Σ_u N_c, then Σ_u F_c
    totals: Array  # utterances, and the part of their log likelihood that depends on T

    @staticmethod
    def zeros(ubm: Ubm, rank: int) -> "Accumulators":
        return Accumulators(
            np.zeros((ubm.means.size, rank), np.float32),
            np.zeros((len(ubm.means) + 1, rank * (rank + 1) // 2), np.float32),
            np.zeros((len(ubm.means), 1 + ubm.means.shape[1])),
            np.zeros(2),
        )

    def add(self, other: "Accumulators") -> None:
        for name, mine in vars(self).items():
            mine += getattr(other, name)

    def take_from(self, total: "Accumulators") -> None:
        """Become what is left of `total` without these."""
        for name, mine in vars(self).items():
            np.subtract(getattr(total, name), mine, out=mine)

    def update(self, rotation: Array | None = None) -> Array:
        """The M-step, T_c = (Σ F_c wᵀ)(Σ N_c E[w wᵀ])⁻¹, then minimum divergence, T ← T G."""
        gaussians, rank = len(self.moments) - 1, self.cross.shape[1]
        cross = self.cross.reshape(gaussians, -1, rank)
        loadings = np.empty_like(cross)
        for c in range(gaussians):
            factor = _cholesky(self.moments[c], rank, RIDGE)
            loadings[c] = scipy.linalg.lapack.spotrs(factor, cross[c].T, lower=True)[0].T
        return loadings.reshape(-1, rank) @ (self.rotation() if rotation is None else rotation)

    def mean_offsets(self) -> Array:
        """(gaussians, dimensions): how far these utterances' frames lie from the UBM's means, in its deviations."""
        return self.offsets[:, 1:] / (self.offsets[:, :1] + RELEVANCE)

    def rotation(self) -> Array:
        """G, the lower Cholesky factor of the mean of L⁻¹ + w wᵀ."""
        return np.tril(_cholesky(self.moments[-1] / np.float32(self.totals[0]), self.cross.shape[1], 0))


class TotalVariability:
    def __init__(
        self, loadings: Array, gaussians: int, precisions: Array | float = 1.0, centre: Array | None = None
    ) -> None:
        """`loadings` is T, (gaussians × dimensions, rank); `precisions` is each Σ_c⁻¹, or one scale for them all.

        With a `centre` m, (gaussians, dimensions), each F_c is taken as F_c - N_c m_c.
        """
        self.rank = loadings.shape[1]
        blocks = loadings.reshape(gaussians, -1, self.rank)
        weighted = precisions @ blocks if np.ndim(precisions) else np.float32(precisions) * blocks
        self._projection = weighted.reshape(-1, self.rank)
        self._projected_centre = None if centre is None else np.einsum("cd,cdr->cr", centre, weighted)
        self._blocks, self._weighted = blocks, weighted

    @cached_property
    def _grams(self) -> Array:
        grams = np.empty((len(self._blocks), self.rank * (self.rank + 1) // 2), np.float32)
        for c, (block, weighted) in enumerate(zip(self._blocks, self._weighted, strict=True)):
            grams[c] = _pack((block.T @ weighted).T)
        return grams

    def _summed_grams(self, counts: Array) -> Array:
        """Σ_c N_c T_cᵀ Σ_c⁻¹ T_c for each utterance, packed."""
        return counts @ self._grams

    def _posteriors(self, stats: Stats) -> Iterable[tuple[Array, Array, Array]]:
        """For each utterance: the Cholesky factor of L, then Tᵀ Σ⁻¹ F, then w."""
        linears = stats.firsts @ self._projection
        if self._projected_centre is not None:
            linears -= stats.counts @ self._projected_centre
        for packed, linear in zip(self._summed_grams(stats.counts), linears, strict=True):
            factor = _cholesky(packed, self.rank, 1)
            yield factor, linear, scipy.linalg.lapack.spotrs(factor, linear, lower=True)[0]

    def extract(self, stats: Stats) -> Array:
        """(utterances, rank)."""
        return np.array([ivector for _, _, ivector in self._posteriors(stats)])

    def _moments(self, stats: Stats) -> tuple[Array, Array, float]:
        """Each utterance's w and its packed L⁻¹ + w wᵀ, and the part of their log likelihood that depends on T."""
        ivectors, log_likelihood = np.empty((len(stats.counts), self.rank), np.float32), 0.0
        moments = np.empty((len(ivectors), self._grams.shape[1]), np.float32)
        for u, (factor, linear, ivector) in enumerate(self._posteriors(stats)):
            log_likelihood += float(0.5 * linear @ ivector - np.log(factor.diagonal()).sum())
            ivectors[u], moments[u] = ivector, _second_moment(ivector, _inverse(factor))
        return ivectors, moments, log_likelihood

    def accumulate(self, stats: Stats, total: Accumulators) -> None:
        """The E-step."""
        ivectors, moments, log_likelihood = self._moments(stats)
        total.totals += len(ivectors), log_likelihood
        total.offsets[:, 0] += stats.counts.sum(axis=0)
        total.offsets[:, 1:] += stats.firsts.sum(axis=0).reshape(len(total.offsets), -1)
        _add_product(total.cross, stats.firsts, ivectors)
        _add_product(total.moments, np.column_stack([stats.counts, np.ones(len(moments), np.float32)]), moments)


class PrincipalAxes(TotalVariability):
    """An E-step for `initial_loadings`. Their L is diagonal on average, and is taken to be so for each utterance."""

    @cached_property
    def _diagonals(self) -> Array:
        return np.einsum("cdr,cdr->cr", self._blocks, self._weighted)

    def _moments(self, stats: Stats) -> tuple[Array, Array, float]:
        linears, variances = stats.firsts @ self._projection, 1 / (1 + stats.counts @ self._diagonals)
        ivectors, moments = linears * variances, np.empty((len(linears), self.rank * (self.rank + 1) // 2), np.float32)
        for u, ivector in enumerate(ivectors):
            moments[u] = _second_moment(ivector, np.diag(variances[u]).T)
        return ivectors, moments, float(np.vdot(linears, ivectors) + np.log(variances).sum()) / 2


class OneOffTotalVariability(TotalVariability):
    """For an utterance or two, summing afresh is several times quicker than first keeping each Gaussian's product."""

    _AT_ONCE = 32  # Gaussians, which stay in the cache
    _FEW = 2

    def _summed_grams(self, counts: Array) -> Array:
        if len(counts) > self._FEW or "_grams" in vars(self):
            return super()._summed_grams(counts)
        sums = np.zeros((len(counts), self.rank, self.rank), np.float32)
        for first in range(0, len(self._blocks), self._AT_ONCE):
            part = slice(first, first + self._AT_ONCE)
            weighted = self._weighted[part].reshape(-1, self.rank)
            for total, own in zip(sums, counts[:, part], strict=True):
                total += weighted.T @ (self._blocks[part] * own[:, None, None]).reshape(-1, self.rank)
        return np.array([_pack(total) for total in sums])
