"""Link local labels across conversations, so that a speaker who recurs shows the back end more than one channel."""

import math

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.backend.shrinkage import shrink
from twinvox.backend.transforms import length_norm, whitener
from twinvox.groups import group_means, number, within_scatter

ROUNDS = 3
BLOCK_LABELS = 3000  # clustering is quadratic, so labels are linked within blocks of this many
FALSE_LINKS_PER_LABEL = 0.02
SHRINKAGE = 0.3
NEVER = 1e9


def _surprise(similarity: Array) -> Array:
    """Similarities in deviations above each label's usual one. Quantiles, as its true matches must not count."""
    middle, upper = np.quantile(similarity, [0.5, 0.8413], axis=1, keepdims=True)
    scores = (similarity - middle) / np.maximum(upper - middle, 1e-9)
    return (scores + scores.T) / 2


def _cluster(means: Array, conversations: Array, known: Array) -> Array:
    """Average linkage. Two labels of one conversation, or two known speakers, are never one person."""
    if len(means) < 3:
        return np.arange(len(means))
    scores = _surprise(means @ means.T)
    threshold, top = -scipy.special.ndtri(FALSE_LINKS_PER_LABEL / len(means)), scores.max()
    distances = np.where((conversations[:, None] == conversations) | np.outer(known, known), NEVER, top - scores)
    tree = scipy.cluster.hierarchy.linkage(distances[np.triu_indices(len(means), 1)], "average")
    return scipy.cluster.hierarchy.fcluster(tree, top - threshold, "distance") - 1


def _points(vectors: Array, vector_persons: Array, means: Array, persons: Array) -> Array:
    """Each label's mean as a direction, played down where one person's vectors vary."""
    centre = group_means(means, persons).mean(axis=0)
    scatter = within_scatter(vectors, vector_persons) + within_scatter(means, np.zeros(len(means), int))
    return length_norm((means - centre) @ whitener(shrink(scatter, SHRINKAGE)))


def _cluster_in_blocks(points: Array, conversations: Array, known: Array) -> Array:
    """A person's number for each label."""
    order, persons = np.random.default_rng(0).permutation(len(points)), np.empty(len(points), int)
    for block in np.array_split(order, math.ceil(len(order) / BLOCK_LABELS)):
        clusters = _cluster(points[block], conversations[block], known[block])
        founders = block[np.unique(clusters, return_index=True)[1]]
        persons[block] = founders[clusters]
    return number(persons)


def link(vectors: Array, labels: Array, conversations: Array, known: Array) -> Array:
    """A person's number for each vector. `known` marks vectors whose label is already a global one."""
    _, first_rows, labels = np.unique(labels, return_index=True, return_inverse=True)
    means, persons = group_means(vectors, labels), np.arange(len(first_rows))
    for _ in range(ROUNDS):  # each round's links teach the next which directions are channel
        before, points = persons, _points(vectors, persons[labels], means, persons)
        persons = _cluster_in_blocks(points, conversations[first_rows], known[first_rows])
        if persons.max() == before.max():
            break
    return persons[labels]
