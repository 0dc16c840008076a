"""Centring, LDA, WCCN, whitening, radial Gaussianisation and length norm, in that order."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.backend.spheres import shrink, sphere_share
from twinvox.errors import UnsupportedError
from twinvox.groups import number, within_scatter

EIGENVALUE_FLOOR = 1e-6  # of the largest
RADIUS_KNOTS = 1000
SPHERE_WORTH = 40  # vectors a dimension, when scatters are shrunk


@dataclass(frozen=True)
class TransformOptions:
    lda_dim: int = 0  # 0 for no LDA
    wccn: bool = True
    whiten: bool = False  # it would undo WCCN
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
    """W with Wᵀ C W = I: the symmetric one, which is unique even where eigenvalues tie."""
    values, axes = np.linalg.eigh(covariance)
    return axes / np.sqrt(np.maximum(values, EIGENVALUE_FLOOR * max(values[-1], 1e-30))) @ axes.T


def _usable_axes(centred: Array, freedom: int) -> Array:
    """The principal axes along which the vectors vary at all, and no more than the within-speaker scatter can fill."""
    values, axes = np.linalg.eigh(centred.T @ centred)
    varying = int(np.sum(values > EIGENVALUE_FLOOR * values[-1]))
    return axes[:, ::-1][:, : min(varying, freedom)]


def _chi_radii(vectors: Array) -> Array:
    """Each radius goes to the chi quantile of its own rank."""
    knots = min(RADIUS_KNOTS, len(vectors))
    levels = (np.arange(knots) + 0.5) / knots
    radii = np.quantile(np.linalg.norm(vectors, axis=1), levels, method="hazen")
    return np.array([radii, np.sqrt(2 * scipy.special.gammaincinv(vectors.shape[1] / 2, levels))])


@dataclass(frozen=True)
class _Scatters:
    within: Array
    between: Array

    def through(self, matrix: Array) -> "_Scatters":
        return _Scatters(matrix.T @ self.within @ matrix, matrix.T @ self.between @ matrix)

    def shrunk(self, vectors: int, speakers: int) -> "_Scatters":
        within = shrink(self.within, sphere_share(SPHERE_WORTH, len(self.within), vectors - speakers))
        return _Scatters(within, shrink(self.between, sphere_share(SPHERE_WORTH, len(self.within), speakers)))


def _lda(scatters: _Scatters, dimensions: int) -> Array:
    white = whitener(scatters.within)
    directions = white @ np.linalg.eigh(scatters.through(white).between)[1][:, ::-1][:, :dimensions]
    return length_norm(directions.T).T  # unit directions, which leaves the scaling to WCCN


def fit_transforms(
    vectors: Array, speakers: Array, options: TransformOptions, note: Callable[[str], None], shrunk: bool = False
) -> Transform:
    """Scatters that are `shrunk` have full rank, however few the speakers. Otherwise the dimensions are capped."""
    speakers, count = number(speakers), len(np.unique(speakers))
    if count < 2 or count == len(vectors):
        raise UnsupportedError("it needs two speakers, and speakers with more than one utterance")
    mean = vectors.mean(axis=0, dtype=float)
    centred = vectors - mean
    matrix, within = _usable_axes(centred, len(vectors) - count), within_scatter(centred, speakers)
    if not matrix.size:
        raise UnsupportedError("all training vectors are the same")
    scatters, wanted = _Scatters(within, centred.T @ centred / len(centred) - within), options.lda_dim or len(mean)
    supported = min(matrix.shape[1], count - 1) if options.lda_dim or shrunk else matrix.shape[1]
    if supported < min(wanted, len(mean)):
        others = "; shrinkage fills in the others" * shrunk
        note(f"{len(vectors)} vectors of {count} speakers support only {supported} dimensions{others}")
    if shrunk:
        matrix, scatters = np.eye(len(mean)), scatters.shrunk(len(vectors), count)
    if options.lda_dim:
        matrix = matrix @ _lda(scatters.through(matrix), wanted if shrunk else min(wanted, supported))
    if options.wccn:
        matrix = matrix @ whitener(scatters.through(matrix).within)
    if options.whiten:
        matrix = matrix @ whitener((own := scatters.through(matrix)).within + own.between)
    radii = _chi_radii(centred @ matrix) if options.radial else None
    return Transform(mean, matrix, radii, options.length_norm)
