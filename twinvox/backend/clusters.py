"""Clusters by average linkage, from similarities."""

import numpy as np
import scipy

from twinvox.arrays import Array


def average_linkage(similarities: Array, threshold: float) -> Array:
    """A cluster's number for each row of a symmetric matrix. Two join if their mean similarity reaches `threshold`."""
    pairs = similarities[np.triu_indices(len(similarities), 1)].astype(float)
    top = max(pairs.max(), threshold)  # SciPy takes distances, and none below zero
    tree = scipy.cluster.hierarchy.linkage(top - pairs, "average")
    return scipy.cluster.hierarchy.fcluster(tree, top - threshold, "distance") - 1
