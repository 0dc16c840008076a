"""Find the points that lie near one another, among more than can all be compared."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.sides import slices

CELLS_A_POINT = 16
CELLS_A_ROOT = 8  # n points get this many times √n cells, so the work grows as n√n
ROWS_AT_ONCE = 2048


def overlapping_cells(points: Array, largest: int) -> Iterator[Array]:
    """Sets of rows, of which two unit vectors that are alike most likely share one.

    Each point joins the cells of its nearest few among a sample of the points.
    """
    rng = np.random.default_rng(0)
    centres = points[rng.permutation(len(points))[: round(CELLS_A_ROOT * math.sqrt(len(points)))]]
    nearest = np.vstack(
        [
            np.argpartition(points[rows] @ centres.T, -CELLS_A_POINT)[:, -CELLS_A_POINT:].copy()
            for rows in slices(len(points), ROWS_AT_ONCE)
        ]
    ).ravel()
    members = np.argsort(nearest, kind="stable") // CELLS_A_POINT
    for cell in np.split(members, np.cumsum(np.bincount(nearest))[:-1]):
        if len(cell) > 1:
            yield from np.array_split(rng.permutation(cell), math.ceil(len(cell) / largest))


def bounded_components(count: int, pairs: Iterable[tuple[int, int]], largest: int) -> Array:
    """A number for each point, shared along the pairs, which are taken in turn unless a set would pass `largest`."""
    parent, size = list(range(count)), [1] * count

    def root(point: int) -> int:
        while parent[point] != point:
            parent[point] = parent[parent[point]]
            point = parent[point]
        return point

    for pair in pairs:
        smaller, larger = sorted(map(root, pair), key=size.__getitem__)
        if smaller != larger and size[smaller] + size[larger] <= largest:
            parent[smaller] = larger
            size[larger] += size[smaller]
    return np.array(list(map(root, range(count))))
