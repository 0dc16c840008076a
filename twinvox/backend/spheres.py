"""Covariances drawn toward a multiple of the identity, which is the safest guess where speakers are few."""

import numpy as np

from twinvox.arrays import Array


def shrink(covariance: Array, amount: float) -> Array:
    variance = max(np.trace(covariance) / len(covariance), 1e-12)
    return (1 - amount) * covariance + amount * variance * np.eye(len(covariance))


def unit_trace(covariance: Array) -> Array:
    """Its shape alone. One of zeros stays so."""
    return covariance / max(np.trace(covariance), 1e-30)


def sphere_share(worth: float, dimensions: int, observations: int) -> float:
    """The amount to shrink by, if the sphere is a prior that is worth so many observations for each dimension."""
    return worth * dimensions / (worth * dimensions + observations)
