"""Sums over, and samples of, the rows that share a label."""

import numpy as np

from twinvox.arrays import Array


def number(labels: Array) -> Array:
    """Labels as 0, 1, 2... in sorted order."""
    return np.unique(labels, return_inverse=True)[1]


def group_sums(vectors: Array, groups: Array, size: int | None = None) -> Array:
    """(size, dimensions); `groups` numbers the rows from 0."""
    sums = np.zeros((groups.max() + 1 if size is None else size, vectors.shape[1]))
    order = np.argsort(groups, kind="stable")
    present, starts = np.unique(groups[order], return_index=True)
    if len(present) == len(groups):
        sums[groups] = vectors
    else:
        sums[present] = np.add.reduceat(vectors[order], starts, dtype=float)
    return sums


def group_means(vectors: Array, groups: Array) -> Array:
    return group_sums(vectors, groups) / np.maximum(np.bincount(groups), 1)[:, None]


def within_scatter(vectors: Array, groups: Array, weights: Array | None = None) -> Array:
    """The covariance about each group's own mean."""
    offsets = vectors - group_means(vectors, groups)[groups]
    weights = np.ones(len(vectors)) if weights is None else weights
    offsets *= np.sqrt(weights / weights.sum())[:, None]
    return offsets.T @ offsets


def first_of_each(*keys: Array) -> Array:
    """The first row of each distinct combination of keys, in row order."""
    return np.sort(np.unique(np.column_stack([number(key) for key in keys]), axis=0, return_index=True)[1])


def rank_in_group(groups: Array) -> Array:
    """0 for a group's first row, 1 for its second, and so on."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), int)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def take_in_turns(groups: Array, at_most: int) -> Array:
    """Up to `at_most` rows, in row order. No group gets another turn until every group has had as many."""
    return np.sort(np.argsort(rank_in_group(groups), kind="stable")[:at_most])


def off_diagonal(square: Array) -> Array:
    """Each row without its entry against itself."""
    return square[~np.eye(len(square), dtype=bool)].reshape(len(square), -1)


def members_of(groups: Array) -> list[Array]:
    """The rows of each group that has any, in the groups' order."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def lowest(values: Array, count: int) -> Array:
    """The rows of so many least values, in order. Among equal ones the first count, on every machine."""
    bound = np.partition(values, count - 1)[count - 1]
    chosen = values < bound
    chosen[np.flatnonzero(values == bound)[: count - np.count_nonzero(chosen)]] = True
    return np.flatnonzero(chosen)
