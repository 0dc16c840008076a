"""Cosine scoring of supervectors, after projecting out the directions in which one speaker varies most (NAP)."""

from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.groups import number

DIRECTIONS = 30
VECTORS_PER_DIRECTION = 10


def nuisance_mixtures(gram: Array, speakers: Array) -> Array:
    """(directions, vectors): the orthonormal directions, as mixtures of the training vectors.

    With far more dimensions than vectors, the eigenproblem is solved on their matrix of inner products.
    """
    speakers, lengths = number(speakers), np.sqrt(np.maximum(gram.diagonal(), 1e-30))
    centring = (np.eye(len(gram)) - (speakers[:, None] == speakers) / np.bincount(speakers)[speakers]) / lengths
    values, axes = np.linalg.eigh(centring @ gram @ centring.T)
    count = min(DIRECTIONS, (len(gram) - speakers.max() - 1) // VECTORS_PER_DIRECTION, int(np.sum(values > 1e-4)))
    strongest = np.arange(len(gram) - count, len(gram))
    return ((axes[:, strongest] / np.sqrt(values[strongest])).T @ centring).astype(np.float32)


@dataclass(frozen=True)
class Projected:
    """Supervectors whose projection is implied, not written out: ⟨Pa, Pb⟩ = ⟨a, b⟩ - ⟨Ua, Ub⟩."""

    vectors: Array
    nuisance: Array
    lengths: Array

    @staticmethod
    def of(vectors: Array, directions: Array) -> "Projected":
        vectors = np.asarray(vectors, np.float32)
        nuisance = vectors @ directions.T
        squares = np.vecdot(vectors, vectors) - np.vecdot(nuisance, nuisance)
        return Projected(vectors, nuisance, np.sqrt(np.maximum(squares, 1e-6)))

    def cosines(self, other: "Projected") -> Array:
        products = self.vectors @ other.vectors.T - self.nuisance @ other.nuisance.T
        return products / self.lengths[:, None] / other.lengths
