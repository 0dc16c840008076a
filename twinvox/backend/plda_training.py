"""EM for PLDA with any number of branches. Equation numbers are those of Ma et al., Interspeech 2016."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.plda import Evidence, Plda
from twinvox.groups import group_sums, number

NOISE_FLOOR = 1e-3  # of the mean variance; with few speakers Σ would otherwise be singular


@dataclass(frozen=True)
class SpeakerSums:
    """All that EM needs of the training vectors."""

    means: Array  # μ_b: (branches, dimensions)
    counts: Array  # n_ib: (speakers, branches)
    sums: Array  # f_ib, of centred vectors: (branches, speakers, dimensions)
    scatters: Array  # Σ (x - μ_b)(x - μ_b)ᵀ: (branches, dimensions, dimensions)

    @staticmethod
    def of(vectors: Array, speakers: Array, branches: Array) -> "SpeakerSums":
        speakers, members = number(speakers), [branches == b for b in range(branches.max() + 1)]
        size, means = speakers.max() + 1, np.array([vectors[rows].mean(axis=0) for rows in members])  # (17), (20)
        centred = [(vectors[rows] - mean, speakers[rows]) for rows, mean in zip(members, means, strict=True)]
        return SpeakerSums(
            means,
            np.array([np.bincount(who, minlength=size) for _, who in centred], float).T,
            np.array([group_sums(own, who, size) for own, who in centred]),
            np.array([own.T @ own for own, _ in centred]),
        )

    @property
    def totals(self) -> Array:
        """N_b: (branches, 1, 1)."""
        return self.counts.sum(axis=0)[:, None, None]

    @property
    def least_variance(self) -> float:
        variance = np.trace(self.scatters.sum(axis=0)) / self.counts.sum() / self.means.shape[1]
        return NOISE_FLOOR * max(variance, 1e-12)


@dataclass(frozen=True)
class Expectation:
    h: Array  # E[h_i]: (speakers, rank)
    moments: Array  # Σ_i n_ib E[h_i h_iᵀ]: (branches, rank, rank)
    log_likelihood: float  # a vector


def _speaker_posteriors(model: Plda, evidence: Evidence) -> tuple[Array, Array, float]:
    """E[h_i], Σ_i n_ib P_i⁻¹ and Σ_i log |P_i|, by (13) and (14)."""
    h, log_det = np.empty_like(evidence.linear), 0.0
    covariances = np.zeros_like(model.grams)
    for counts, rows in evidence.by_counts():
        covariance, own_log_det = model.posterior(counts)
        h[rows] = evidence.linear[rows] @ covariance
        covariances += np.multiply.outer(len(rows) * counts, covariance)
        log_det += len(rows) * own_log_det
    return h, covariances, log_det


def _one_branch_posteriors(model: Plda, evidence: Evidence) -> tuple[Array, Array, float]:
    """The same with no inverses: with one branch, every P_i is diagonal on the axes of Φᵀ Σ⁻¹ Φ."""
    values, axes = np.linalg.eigh(model.grams[0])
    variances = 1 / (1 + evidence.counts * values)  # (speakers, rank)
    covariances = (axes * (evidence.counts.T @ variances)) @ axes.T
    return (evidence.linear @ axes * variances) @ axes.T, covariances[None], -np.log(variances).sum()


def expect(model: Plda, data: SpeakerSums) -> Expectation:
    """The E-step."""
    evidence = Evidence(data.counts, np.sum(data.sums @ model.projections, axis=0))
    posteriors = _one_branch_posteriors if len(data.means) == 1 else _speaker_posteriors
    h, covariances, deviance = posteriors(model, evidence)
    deviance += data.counts.sum() * data.means.shape[1] * np.log(2 * np.pi)
    for (precision, log_det), total, scatter in zip(model.noise_inverses, data.totals.flat, data.scatters, strict=True):
        deviance += total * log_det + np.vdot(precision, scatter)
    moments = covariances + (data.counts.T[:, None, :] * h.T) @ h  # (15)
    return Expectation(h, moments, float(np.vdot(h, evidence.linear) - deviance) / 2 / data.counts.sum())


def _floor_eigenvalues(matrix: Array, floor: float) -> Array:
    matrix = (matrix + matrix.T) / 2
    with suppress(np.linalg.LinAlgError):  # mostly none is below it, which this shows ten times sooner
        np.linalg.cholesky(matrix - floor * np.eye(len(matrix)))
        return matrix
    values, axes = np.linalg.eigh(matrix)
    return (axes * np.maximum(values, floor)) @ axes.T


def _model(data: SpeakerSums, loadings: Array, noises: Array) -> Plda:
    return Plda(data.means, loadings, np.array([_floor_eigenvalues(noise, data.least_variance) for noise in noises]))


def maximise(expected: Expectation, data: SpeakerSums) -> Plda:
    """The M-step."""
    cross = expected.h.T @ data.sums  # Σ_i E[h_i] f_ibᵀ
    loadings = np.linalg.solve(expected.moments, cross).transpose(0, 2, 1)  # (18), (21)
    return _model(data, loadings, (data.scatters - loadings @ cross) / data.totals)  # (19), (22)


def _first_guess(data: SpeakerSums, rank: int) -> Plda:
    """The principal axes of the speakers' means, with half of all the variance as noise."""
    speaker_means = data.sums.sum(axis=0) / data.counts.sum(axis=1)[:, None]
    values, axes = np.linalg.eigh(speaker_means.T @ speaker_means / len(speaker_means))
    loading = (axes * np.sqrt(np.maximum(values, data.least_variance)))[:, ::-1][:, :rank]
    return _model(data, np.array([loading] * len(data.means)), data.scatters / data.totals / 2)


def em_steps(data: SpeakerSums, rank: int) -> Iterator[Plda]:
    """The first guess, and then each iteration's model, for ever."""
    model = _first_guess(data, rank)
    while True:
        yield model
        model = maximise(expect(model, data), data)
