"""Gaussian PLDA with any number of branches. Equation numbers are those of Ma et al., Interspeech 2016.

    x = μ_b + Φ_b h + ε_b,    h ~ N(0, I) shared by a speaker's vectors,    ε_b ~ N(0, Σ_b)        (5)

One branch is the standard model (1); a long and a short branch are the twin model. plda_training.py has its EM.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twinvox.arrays import Array
from twinvox.groups import group_sums


def _inverse_and_log_det(matrix: Array) -> tuple[Array, float]:
    """Of a positive definite one. SciPy could do it with less work, but its BLAS's threads would then fight NumPy's."""
    return np.linalg.inv(matrix), 2 * np.log(np.linalg.cholesky(matrix).diagonal()).sum()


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
    def noise_inverses(self) -> list[tuple[Array, float]]:
        """Σ_b⁻¹ and log |Σ_b|."""
        return [_inverse_and_log_det(noise) for noise in self.noises]

    @cached_property
    def projections(self) -> Array:
        """Σ_b⁻¹ Φ_b."""
        return np.array([precision for precision, _ in self.noise_inverses]) @ self.loadings

    @cached_property
    def grams(self) -> Array:
        """Φ_bᵀ Σ_b⁻¹ Φ_b."""
        return self.loadings.transpose(0, 2, 1) @ self.projections

    @cached_property
    def _posteriors(self) -> dict[bytes, tuple[Array, float]]:
        return {}

    def posterior(self, counts: Array) -> tuple[Array, float]:
        """P⁻¹ and log |P|, for P = I + Σ_b n_b Φ_bᵀ Σ_b⁻¹ Φ_b."""
        if (key := counts.tobytes()) not in self._posteriors:
            precision = np.eye(self.loadings.shape[2]) + np.tensordot(counts, self.grams, 1)
            self._posteriors[key] = _inverse_and_log_det(precision)
        return self._posteriors[key]

    def evidence(self, vectors: Array, branches: Array, groups: Array) -> Evidence:
        """`groups` numbers, from 0, the speaker or model that each vector belongs to."""
        size = groups.max() + 1
        counts, linear = np.zeros((size, len(self.means))), np.zeros((size, self.loadings.shape[2]))
        for b in np.unique(branches):
            rows = branches == b
            counts[:, b] = np.bincount(groups[rows], minlength=size)
            linear += group_sums(vectors[rows] - self.means[b], groups[rows], size) @ self.projections[b]
        return Evidence(counts, linear)

    def score(self, enrol: Evidence, test: Evidence) -> Array:
        """(12) for every pair, as log p(e, t) - log p(e) - log p(t). Each term is ½ aᵀP⁻¹a - ½ log |P|."""
        scores = np.empty((len(enrol.linear), len(test.linear)))
        tests = [(counts, rows, *self.posterior(counts)) for counts, rows in test.by_counts()]
        for enrol_counts, enrol_rows in enrol.by_counts():
            e, (enrol_covariance, enrol_log_det) = enrol.linear[enrol_rows], self.posterior(enrol_counts)
            for test_counts, test_rows, test_covariance, test_log_det in tests:
                t, (joint, joint_log_det) = test.linear[test_rows], self.posterior(enrol_counts + test_counts)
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
