"""PLDA for few speakers: both covariances are drawn toward a multiple of the identity."""

from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.plda import Plda
from twinvox.backend.spheres import shrink
from twinvox.groups import group_means, number, within_scatter


def shrunk(model: Plda, within_amount: float, between_amount: float, short_amount: float) -> Plda:
    """The speaker factor gains a spherical part, which all branches share, each at its own scale.

    The first branch's noise moves toward a sphere. The others' move by `short_amount` toward its shape, since long
    vectors show best what a change of channel does. That shape is rounded off, as a short cut's words move it anywhere.
    """
    dimensions = model.means.shape[1]
    deviations = np.sqrt(between_amount * np.sum(model.loadings**2, axis=(1, 2)) / dimensions)
    parts = np.sqrt(1 - between_amount) * model.loadings, np.multiply.outer(deviations, np.eye(dimensions))
    loadings = np.concatenate(parts, axis=2)
    if len(loadings) == 1:  # the same Φ Φᵀ, at half the rank
        loadings = np.linalg.qr(loadings[0].T).R.T[None]
    first = shrink(model.noises[0], within_amount)
    shape = shrink(first, between_amount / 2) / np.trace(first)
    others = [(1 - short_amount) * noise + short_amount * np.trace(noise) * shape for noise in model.noises[1:]]
    return Plda(model.means, loadings, np.array([first, *others]))


def _without_negative_variances(covariance: Array) -> Array:
    values, axes = np.linalg.eigh(covariance)
    return (axes * np.maximum(values, 0)) @ axes.T


@dataclass(frozen=True)
class Scatter:
    mean: Array
    between: Array
    within: Array

    @staticmethod
    def of(vectors: Array, speakers: Array, weights: Array) -> "Scatter":
        """By moments. A mean of n vectors keeps 1/n of the within-speaker covariance, and takes as much from them."""
        counts = np.bincount(speakers := number(speakers))
        means, speaker_weights = group_means(vectors, speakers), group_means(weights[:, None], speakers)[:, 0]
        mean = np.average(means, axis=0, weights=speaker_weights)
        of_means = ((means - mean).T * speaker_weights) @ (means - mean) / speaker_weights.sum()
        if counts.max() == 1:
            return Scatter(mean, of_means, of_means)
        within = within_scatter(vectors, speakers, weights) / np.average(1 - 1 / counts[speakers], weights=weights)
        between = of_means - np.average(1 / counts, weights=speaker_weights) * within
        return Scatter(mean, _without_negative_variances(between), within)

    def plda(self, within_amount: float, between_amount: float) -> Plda:
        """With both amounts at 1, its scores rank unit vectors as their cosine does."""
        loadings = np.linalg.cholesky(shrink(self.between, between_amount))
        return Plda(self.mean[None], loadings[None], shrink(self.within, within_amount)[None])
