"""PLDA for few speakers: both covariances by moments, each drawn toward a multiple of the identity."""

from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.plda import Plda
from twinvox.groups import group_means, number, within_scatter


def shrink(covariance: Array, amount: float) -> Array:
    variance = max(np.trace(covariance) / len(covariance), 1e-12)
    return (1 - amount) * covariance + amount * variance * np.eye(len(covariance))


@dataclass(frozen=True)
class Scatter:
    mean: Array
    between: Array
    within: Array

    @staticmethod
    def of(vectors: Array, speakers: Array, weights: Array) -> "Scatter":
        speakers = number(speakers)
        means, speaker_weights = group_means(vectors, speakers), group_means(weights[:, None], speakers)[:, 0]
        mean = np.average(means, axis=0, weights=speaker_weights)
        between = ((means - mean).T * speaker_weights) @ (means - mean) / speaker_weights.sum()
        repeated = np.bincount(speakers)[speakers] > 1
        within = within_scatter(vectors, speakers, weights * repeated) if repeated.any() else between
        return Scatter(mean, between, within)

    def plda(self, within_amount: float, between_amount: float) -> Plda:
        """With both amounts at 1, its scores rank unit vectors as their cosine does."""
        loadings = np.linalg.cholesky(shrink(self.between, between_amount))
        return Plda(self.mean[None], loadings[None], shrink(self.within, within_amount)[None])
