"""Centring, LDA, WCCN, whitening, radial Gaussianisation and length norm, in that order."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.errors import UnsupportedError
from twinvox.groups import group_means, number, within_scatter

EIGENVALUE_FLOOR = 1e-6  # of the largest
RADIUS_KNOTS = 1000


@dataclass(frozen=True)
class TransformOptions:
    lda_dim: int = 200  # 0 for no LDA
    wccn: bool = True
    whiten: bool = True
    radial: bool = False
    length_norm: bool = True


def length_norm(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def whitener(covariance: Array) -> Array:
    """W with Wᵀ C W = I."""
    values, axes = np.linalg.eigh(covariance)
    return axes / np.sqrt(np.maximum(values, EIGENVALUE_FLOOR * max(values[-1], 1e-30)))


def _usable_axes(centred: Array, freedom: int) -> Array:
    """The principal axes along which the vectors vary at all, and no more than the within-speaker scatter can fill."""
    values, axes = np.linalg.eigh(centred.T @ centred)
    varying = int(np.sum(values > EIGENVALUE_FLOOR * values[-1]))
    return axes[:, ::-1][:, : min(varying, freedom)]


def _lda(centred: Array, speakers: Array, dimensions: int) -> Array:
    within = whitener(within_scatter(centred, speakers))
    means = group_means(centred, speakers)[speakers] @ within
    directions = within @ np.linalg.eigh(means.T @ means)[1][:, ::-1][:, :dimensions]
    return length_norm(directions.T).T  # unit directions, which leaves the scaling to WCCN


def fit_transforms(
    vectors: Array, speakers: Array, options: TransformOptions, note: Callable[[str], None]
) -> dict[str, Array]:
    speakers, mean = number(speakers), vectors.mean(axis=0, dtype=float)
    centred, count = vectors - mean, speakers.max() + 1
    if count < 2 or count == len(vectors):
        raise UnsupportedError("it needs two speakers, and speakers with more than one utterance")
    matrix = _usable_axes(centred, len(vectors) - count)
    if not matrix.size:
        raise UnsupportedError("all training vectors are the same")
    if options.lda_dim:
        matrix = matrix @ _lda(centred @ matrix, speakers, min(options.lda_dim, count - 1))
    if matrix.shape[1] < min(options.lda_dim or len(mean), len(mean)):
        note(f"{len(vectors)} vectors of {count} speakers support only {matrix.shape[1]} dimensions")
    if options.wccn:
        matrix = matrix @ whitener(within_scatter(centred @ matrix, speakers))
    if options.whiten:
        matrix = matrix @ whitener((centred @ matrix).T @ (centred @ matrix) / len(centred))
    transform = {"mean": mean, "matrix": matrix, "length_norm": np.array(float(options.length_norm))}
    if options.radial:  # each radius goes to the chi quantile of its own rank
        knots = min(RADIUS_KNOTS, len(centred))
        levels = (np.arange(knots) + 0.5) / knots
        radii = np.quantile(np.linalg.norm(centred @ matrix, axis=1), levels, method="hazen")
        transform["radii"] = np.array([radii, np.sqrt(2 * scipy.special.gammaincinv(matrix.shape[1] / 2, levels))])
    return transform


def apply_transforms(transform: dict[str, Array], vectors: Array) -> Array:
    if not transform:
        return vectors
    vectors = (vectors - transform["mean"]) @ transform["matrix"]
    if "radii" in transform:
        vectors = length_norm(vectors) * np.interp(np.linalg.norm(vectors, axis=1, keepdims=True), *transform["radii"])
    return length_norm(vectors) if transform["length_norm"] else vectors
