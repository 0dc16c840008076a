"""Link local labels across conversations, so that a speaker who recurs shows the back end more than one channel."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.backend.clusters import average_linkage
from twinvox.backend.neighbours import bounded_components, overlapping_cells
from twinvox.backend.regulars import count_regulars_once, plain_regulars
from twinvox.backend.sides import slices
from twinvox.backend.spheres import shrink, unit_trace
from twinvox.backend.transforms import length_norm, whitener
from twinvox.groups import first_of_each, group_means, members_of, number, within_scatter
from twinvox.progress import counted

ROUNDS = 3
BLOCK_LABELS = 3000  # clustering is quadratic, so more labels are first divided into blocks of likely matches
FALSE_LINKS_PER_LABEL = 0.02
SHRINKAGE = 0.3
LINKS_A_DIMENSION = 10  # with so many, they count as much as their stand-in
NEVER = 1e9


@dataclass(frozen=True)
class _Labels:
    """Each label as a direction, with how alike it usually is to others."""

    points: Array
    usual: Array
    deviation: Array
    conversations: Array
    known: Array

    @staticmethod
    def of(points: Array, persons: Array, conversations: Array, known: Array) -> "_Labels":
        """By quantiles, as a label's true matches must not count. `persons` are those found so far."""
        counted_labels = first_of_each(count_regulars_once(persons))
        others = points[np.random.default_rng(0).permutation(counted_labels)[:BLOCK_LABELS]]
        similarities = (np.sort(points[rows] @ others.T) for rows in slices(len(points), BLOCK_LABELS))
        places = np.round(np.array([0.5, 0.8413]) * (len(others) - 1)).astype(int)
        middle, upper = np.vstack([own[:, places] for own in similarities]).T
        return _Labels(points, middle, np.maximum(upper - middle, 1e-9), conversations, known)

    @property
    def threshold(self) -> float:
        return -scipy.special.ndtri(FALSE_LINKS_PER_LABEL / len(self.points))

    def surprise(self, rows: Array) -> Array:
        """Similarities in deviations above the usual. Two labels of one conversation, or two known, are never one."""
        one = np.ones(len(rows), self.points.dtype)
        scaled = np.column_stack([self.points[rows], -self.usual[rows]]) / (2 * self.deviation[rows, None])
        plain, conversations = np.column_stack([self.points[rows], one]), self.conversations[rows]
        scores = np.hstack([scaled, plain]) @ np.hstack([plain, scaled]).T
        scores[(conversations[:, None] == conversations) | np.outer(self.known[rows], self.known[rows])] = -NEVER
        return scores


def _likely_pairs(labels: _Labels) -> Iterator[tuple[int, int]]:
    """Each label with its best match in each of its cells, where that is past the threshold; the surest first."""
    found = [np.zeros((0, 3))]
    for cell in counted(overlapping_cells(labels.points, BLOCK_LABELS), "linking"):
        scores = labels.surprise(cell)
        best = scores.argmax(axis=1)
        matches = np.column_stack([-scores[np.arange(len(cell)), best], cell, cell[best]])
        found.append(matches[-matches[:, 0] > labels.threshold])
    return map(tuple, np.unique(np.vstack(found), axis=0)[:, 1:].astype(int).tolist())


def _blocks(labels: _Labels) -> list[Array]:
    count = len(labels.points)
    if count <= BLOCK_LABELS:
        return [np.arange(count)]
    return members_of(bounded_components(count, _likely_pairs(labels), BLOCK_LABELS))


def _cluster(labels: _Labels) -> Array:
    """A person's number for each label, by average linkage."""
    persons = np.arange(len(labels.points))
    for block in (block for block in _blocks(labels) if len(block) > 1):
        clusters = average_linkage(labels.surprise(block), labels.threshold)
        persons[block] = block[np.unique(clusters, return_index=True)[1]][clusters]
    return number(persons)


def _points(vectors: Array, vector_persons: Array, means: Array, persons: Array) -> Array:
    """Each label's mean as a direction, played down where one person's means vary.

    The links show where that is. Until there are many, the directions in which everything varies stand in.
    """
    centre, links = group_means(means, persons).mean(axis=0), len(persons) - persons.max() - 1
    voices = group_means(means, count_regulars_once(persons))
    overall = within_scatter(vectors, vector_persons) + within_scatter(voices, np.zeros(len(voices), int))
    trust = links / (links + LINKS_A_DIMENSION * means.shape[1])
    scatter = (1 - trust) * unit_trace(shrink(overall, SHRINKAGE)) + trust * unit_trace(within_scatter(means, persons))
    return length_norm((means - centre) @ whitener(scatter)).astype(np.float32)


def link(vectors: Array, labels: Array, conversations: Array, known: Array) -> Array:
    """A person's number for each vector, which is centred and of unit length. `known` marks a global label's."""
    _, first_rows, labels = np.unique(labels, return_index=True, return_inverse=True)
    if len(means := group_means(vectors, labels)) <= 2:
        return labels
    persons = plain_regulars(means, np.bincount(labels))
    for _ in range(ROUNDS):  # each round's links teach the next which directions are channel
        before, points = persons, _points(vectors, persons[labels], means, persons)
        persons = _cluster(_Labels.of(points, persons, conversations[first_rows], known[first_rows]))
        if persons.max() == before.max():
            break
    return persons[labels]
