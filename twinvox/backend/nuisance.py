"""Nuisance attribute projection (NAP): the directions in which one speaker's supervectors vary most."""

import numpy as np

from twinvox.arrays import Array
from twinvox.groups import number

DIRECTIONS = 30
VECTORS_PER_DIRECTION = 10


def nuisance_directions(supervectors: Array, speakers: Array) -> Array:
    """(directions, dimensions), orthonormal.

    With far more dimensions than vectors, the eigenproblem is solved on their matrix of inner products.
    """
    gram = supervectors @ supervectors.T
    speakers, lengths = number(speakers), np.sqrt(np.maximum(gram.diagonal(), 1e-30))
    centring = (np.eye(len(gram)) - (speakers[:, None] == speakers) / np.bincount(speakers)[speakers]) / lengths
    values, axes = np.linalg.eigh(centring @ gram @ centring.T)
    count = min(DIRECTIONS, (len(gram) - speakers.max() - 1) // VECTORS_PER_DIRECTION, int(np.sum(values > 1e-4)))
    strongest = np.arange(len(gram) - count, len(gram))
    mixtures = (axes[:, strongest] / np.sqrt(values[strongest])).T @ centring
    return mixtures.astype(np.float32) @ supervectors
