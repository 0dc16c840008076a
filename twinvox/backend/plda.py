"""Gaussian PLDA with any number of branches. Equation numbers are those of Ma et al., Interspeech 2016.

    x = μ_b + Φ_b h + ε_b,    h ~ N(0, I) shared by a speaker's vectors,    ε_b ~ N(0, Σ_b)        (5)

One branch is the standard model (1); a long and a short branch are the twin model.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.groups import group_sums, number

NOISE_FLOOR = 1e-3  # of the mean variance; with few speakers Σ would otherwise be singular


def _inverse_and_log_det(matrix: Array) -> tuple[Array, float]:
    """Of a positive definite one."""
    factor = np.linalg.cholesky(matrix)
    root = scipy.linalg.lapack.dtrtri(factor.T)[0]
    return root @ root.T, 2 * np.log(factor.diagonal()).sum()


@dataclass(frozen=True)
class Evidence:
    """All that some groups of vectors say about their h."""

    counts: Array  # (groups, branches): n_b
    linear: Array  # (groups, rank): Σ_b Φ_bᵀ Σ_b⁻¹ f_b, with f_b the centred sum in branch b

    def by_counts(self) -> Iterator[tuple[Array, Array]]:
        """Groups with equal counts share a posterior covariance. Yields the counts and those groups' rows."""
        patterns, which = np.unique(self.counts, axis=0, return_inverse=True)
        for index, pattern in enumerate(patterns):
            yield pattern, np.flatnonzero(which == index)


@dataclass(frozen=True)
class Plda:
    means: Array  # μ: (branches, dimensions)
    loadings: Array  # Φ: (branches, dimensions, rank)
    noises: Array  # Σ: (branches, dimensions, dimensions)

    @cached_property
    def _noise_inverses(self) -> list[tuple[Array, float]]:
        """Σ_b⁻¹ and log |Σ_b|."""
        return [_inverse_and_log_det(noise) for noise in self.noises]

    @cached_property
    def _projections(self) -> Array:
        """Σ_b⁻¹ Φ_b."""
        return np.array([precision for precision, _ in self._noise_inverses]) @ self.loadings

    @cached_property
    def _grams(self) -> Array:
        """Φ_bᵀ Σ_b⁻¹ Φ_b."""
        return self.loadings.transpose(0, 2, 1) @ self._projections

    @cached_property
    def _posteriors(self) -> dict[bytes, tuple[Array, float]]:
        return {}

    def _posterior(self, counts: Array) -> tuple[Array, float]:
        """P⁻¹ and log |P|, for P = I + Σ_b n_b Φ_bᵀ Σ_b⁻¹ Φ_b."""
        if (key := counts.tobytes()) not in self._posteriors:
            precision = np.eye(self.loadings.shape[2]) + np.tensordot(counts, self._grams, 1)
            self._posteriors[key] = _inverse_and_log_det(precision)
        return self._posteriors[key]

    def evidence(self, vectors: Array, branches: Array, groups: Array) -> Evidence:
        """`groups` numbers, from 0, the speaker or model that each vector belongs to."""
        size = groups.max() + 1
        counts, linear = np.zeros((size, len(self.means))), np.zeros((size, self.loadings.shape[2]))
        for b in np.unique(branches):
            rows = branches == b
            counts[:, b] = np.bincount(groups[rows], minlength=size)
            linear += group_sums(vectors[rows] - self.means[b], groups[rows], size) @ self._projections[b]
        return Evidence(counts, linear)

    def score(self, enrol: Evidence, test: Evidence) -> Array:
        """(12) for every pair, as log p(e, t) - log p(e) - log p(t). Each term is ½ aᵀP⁻¹a - ½ log |P|."""
        scores = np.empty((len(enrol.linear), len(test.linear)))
        tests = [(counts, rows, *self._posterior(counts)) for counts, rows in test.by_counts()]
        for enrol_counts, enrol_rows in enrol.by_counts():
            e, (enrol_covariance, enrol_log_det) = enrol.linear[enrol_rows], self._posterior(enrol_counts)
            for test_counts, test_rows, test_covariance, test_log_det in tests:
                t, (joint, joint_log_det) = test.linear[test_rows], self._posterior(enrol_counts + test_counts)
                block = (e @ joint) @ t.T
                block += 0.5 * np.vecdot(e @ (joint - enrol_covariance), e)[:, None]
                block += 0.5 * np.vecdot(t @ (joint - test_covariance), t)
                block += 0.5 * (enrol_log_det + test_log_det - joint_log_det)
                if block.shape == scores.shape:
                    return block
                scores[np.ix_(enrol_rows, test_rows)] = block
        return scores

    def sample(self, speakers: Array, branches: Array, rng: np.random.Generator) -> Array:
        """One synthetic vector for each pair of speaker number and branch."""
        h = rng.standard_normal((speakers.max() + 1, self.loadings.shape[2]))
        vectors = rng.standard_normal((len(speakers), self.means.shape[1]))
        for b, (mean, loading, noise) in enumerate(zip(self.means, self.loadings, self.noises, strict=True)):
            rows = branches == b
            vectors[rows] = mean + h[speakers[rows]] @ loading.T + vectors[rows] @ np.linalg.cholesky(noise).T
        return vectors


def _floor_eigenvalues(matrix: Array, floor: float) -> Array:
    matrix = (matrix + matrix.T) / 2
    with suppress(np.linalg.LinAlgError):  # mostly none is below it, which this shows ten times sooner
        np.linalg.cholesky(matrix - floor * np.eye(len(matrix)))
        return matrix
    values, axes = np.linalg.eigh(matrix)
    return (axes * np.maximum(values, floor)) @ axes.T


def em_steps(vectors: Array, speakers: Array, branches: Array, rank: int) -> Iterator[tuple[Plda, float]]:
    """Yield each iteration's model with its log likelihood a vector, for ever."""
    speakers, dimensions = number(speakers), vectors.shape[1]
    size, members = speakers.max() + 1, [branches == b for b in range(branches.max() + 1)]
    means = np.array([vectors[rows].mean(axis=0) for rows in members])  # (17), (20)
    centred = vectors - means[branches]
    counts = np.array([np.bincount(speakers[rows], minlength=size) for rows in members], float).T  # n_ib
    sums = np.array([group_sums(centred[rows], speakers[rows], size) for rows in members])  # f_ib
    scatters = np.array([centred[rows].T @ centred[rows] for rows in members])
    totals = counts.sum(axis=0)[:, None, None]  # N_b
    floor = NOISE_FLOOR * max(np.mean(centred**2), 1e-12)

    speaker_means = sums.sum(axis=0) / counts.sum(axis=1)[:, None]
    values, axes = np.linalg.eigh(speaker_means.T @ speaker_means / size)
    loading = (axes * np.sqrt(np.maximum(values, floor)))[:, ::-1][:, :rank]
    loadings, noises = np.array([loading] * len(members)), scatters / totals / 2
    while True:
        model = Plda(means, loadings, np.array([_floor_eigenvalues(noise, floor) for noise in noises]))
        evidence = Evidence(counts, np.sum(sums @ model._projections, axis=0))
        h, moments = np.empty_like(evidence.linear), np.zeros_like(model._grams)
        deviance = len(vectors) * dimensions * np.log(2 * np.pi)
        for (precision, log_det), total, scatter in zip(model._noise_inverses, totals.flat, scatters, strict=True):
            deviance += total * log_det + np.vdot(precision, scatter)
        for pattern, rows in evidence.by_counts():
            covariance, log_det = model._posterior(pattern)
            h[rows] = evidence.linear[rows] @ covariance  # (13), (14)
            moments += np.multiply.outer(len(rows) * pattern, covariance)
            deviance += len(rows) * log_det
        yield model, float(np.sum(h * evidence.linear) - deviance) / 2 / len(vectors)
        moments += (counts.T[:, None, :] * h.T) @ h  # Σ_i n_ib E[h hᵀ], from (15)
        cross = h.T @ sums  # Σ_i E[h_i] f_ibᵀ
        loadings = np.linalg.solve(moments, cross).transpose(0, 2, 1)  # (18), (21)
        noises = (scatters - loadings @ cross) / totals  # (19), (22)
