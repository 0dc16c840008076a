"""Centring, LDA, WCCN, whitening, radial Gaussianisation and length norm, in that order."""

from collections.abc import Callable, Mapping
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


@dataclass(frozen=True)
class Transform:
    mean: Array
    matrix: Array | None = None
    radii: Array | None = None  # (2, knots): radial Gaussianisation takes the first row to the second
    unit_length: bool = True

    def __call__(self, vectors: Array) -> Array:
        vectors = vectors - self.mean
        if self.matrix is not None:
            vectors = vectors @ self.matrix
        if self.radii is not None:
            vectors = length_norm(vectors) * np.interp(np.linalg.norm(vectors, axis=1, keepdims=True), *self.radii)
        return length_norm(vectors) if self.unit_length else vectors

    def save(self) -> dict[str, Array]:
        arrays = {"mean": self.mean, "matrix": self.matrix, "radii": self.radii, "length_norm": self.unit_length}
        return {name: np.asarray(value) for name, value in arrays.items() if value is not None}

    @staticmethod
    def load(arrays: Mapping[str, Array]) -> "Transform":
        return Transform(arrays["mean"], arrays.get("matrix"), arrays.get("radii"), bool(arrays["length_norm"]))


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


def _chi_radii(vectors: Array) -> Array:
    """Each radius goes to the chi quantile of its own rank."""
    knots = min(RADIUS_KNOTS, len(vectors))
    levels = (np.arange(knots) + 0.5) / knots
    radii = np.quantile(np.linalg.norm(vectors, axis=1), levels, method="hazen")
    return np.array([radii, np.sqrt(2 * scipy.special.gammaincinv(vectors.shape[1] / 2, levels))])


def fit_transforms(
    vectors: Array, speakers: Array, options: TransformOptions, note: Callable[[str], None]
) -> Transform:
    speakers, count = number(speakers), len(np.unique(speakers))
    if count < 2 or count == len(vectors):
        raise UnsupportedError("it needs two speakers, and speakers with more than one utterance")
    mean = vectors.mean(axis=0, dtype=float)
    centred = vectors - mean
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
    radii = _chi_radii(centred @ matrix) if options.radial else None
    return Transform(mean, matrix, radii, options.length_norm)
