"""Do long and short i-vectors have different distributions? Section 3 of Ma et al., Interspeech 2016."""

import numpy as np

from twinvox.arrays import Array

GMM_ITERATIONS = 30
VARIANCE_FLOOR = 1e-3  # of the mean variance


def _log_density(vectors: Array, weights: Array, floor: float) -> Array:
    """Under the full-covariance Gaussian of the weighted vectors, up to a constant."""
    offsets = vectors - np.average(vectors, axis=0, weights=weights)
    factor = np.linalg.cholesky((offsets.T * weights) @ offsets / weights.sum() + floor * np.eye(vectors.shape[1]))
    return -0.5 * np.sum(np.linalg.solve(factor, offsets.T) ** 2, axis=0) - np.log(factor.diagonal()).sum()


def memberships(vectors: Array) -> Array:
    """μ_ik of (4), as (vectors, 2): the densities of a two-component GMM, normalised to sum to 1."""
    centred = vectors - vectors.mean(axis=0)
    first = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0  # start from halves along the main axis
    posteriors, floor = np.column_stack([first, ~first]) + 1e-9, VARIANCE_FLOOR * np.mean(centred**2)
    for _ in range(GMM_ITERATIONS):
        densities = np.column_stack([_log_density(vectors, weights, floor) for weights in posteriors.T])
        densities = np.exp(densities - densities.max(axis=1, keepdims=True))
        weighted = densities * posteriors.mean(axis=0)
        posteriors = weighted / weighted.sum(axis=1, keepdims=True) + 1e-9
    return densities / densities.sum(axis=1, keepdims=True)


def partition_terms(memberships: Array) -> Array:
    """Each vector's Σ_k μ_ik²; their mean is the partition coefficient (3)."""
    return np.sum(memberships**2, axis=1)


def matches(memberships: Array, short: Array) -> Array:
    """Whether each vector's component is that of its kind, under the better of the two ways to name the components."""
    agree = (memberships[:, 0] > 0.5) == short
    return agree if agree[short].mean() + agree[~short].mean() >= 1 else ~agree
