"""Learn a `Caution` from simulated places: its directions from many, and its line from others, with held-out voices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.backend.caution import Caution, PlaceSpace, points_of
from twinvox.backend.scorer import Scorer
from twinvox.data.embeddings import Embeddings
from twinvox.errors import UnsupportedError
from twinvox.groups import members_of, number
from twinvox.threads import side_by_side

DIRECTION_COUNTS = (4, 8, 16, 32, 64)
STRENGTHS = (0, 0.5, 1, 1.5, 2, 3, 4, 6)  # against the weight that would cancel the places' mean lift
COVERED_SHARE = 0.9  # of the places
TAIL_DEVIATIONS = 2.3  # where 1% of strangers lie
KEPT_LEAD = 0.78  # these targets share their recording; see held_out.py
MIN_STRANGER_TRIALS = 12


def learn_place_space(clean: Embeddings, placed: Embeddings, places: Array) -> PlaceSpace:
    """The principal directions of each place's mean change. Row for row, `placed` is `clean` as heard in `places`.

    A place also weakens each voice. That part of the change is left out, or some directions would be those of voices.
    """

    def of_place(rows: Array) -> tuple[Array, Array]:
        """Its mean change, and the sum of its voices as recorded."""
        before, after = points_of(clean.take(rows)), points_of(placed.take(rows))
        return after.mean(axis=0) - np.vecdot(after, before) @ before / len(rows), before.sum(axis=0)

    changes, origin = [], np.zeros(1, np.float32)
    for change, voices in side_by_side(of_place, members_of(places)):
        changes.append(change)
        origin = np.add(origin, voices / len(places))
    matrix = np.array(changes)
    values, axes = np.linalg.eigh(matrix @ matrix.T)  # there are fewer places than a supervector has dimensions
    strongest = np.flatnonzero(values > 1e-6 * values[-1])[::-1][: DIRECTION_COUNTS[-1]]
    directions = (axes[:, strongest] / np.sqrt(values[strongest])).T.astype(np.float32) @ matrix
    return PlaceSpace(directions, directions @ origin)


@dataclass(frozen=True)
class Visit:
    """Held-out voices in one simulated place, or as they were recorded."""

    enrol: Embeddings
    test: Embeddings
    target: Array  # (enrol, test)
    shared: Array  # (trials, directions): the products of the two sides, summed over the strongest so many

    @staticmethod
    def of(embeddings: Embeddings, is_enrolment: Array, persons: Array, space: PlaceSpace) -> "Visit":
        enrol, test, persons = np.flatnonzero(is_enrolment), np.flatnonzero(~is_enrolment), number(persons)
        target, points = persons[enrol, None] == persons[test], space(embeddings)
        shared = np.cumsum(points[enrol, None] * points[test], axis=2).reshape(target.size, len(space.directions))
        return Visit(embeddings.take(enrol).as_enrolment(), embeddings.take(test), target, shared)

    @property
    def is_usable(self) -> bool:
        return bool(self.target.any() and (~self.target).sum() >= MIN_STRANGER_TRIALS)


@dataclass(frozen=True)
class _Scored:
    """One entry a trial. Scores are in deviations above the mean of the same strangers as they were recorded."""

    scores: Array
    shared: Array
    target: Array

    def needed_offsets(self, counts: Array, weights: Array) -> Array:
        """For each line, what brings the strangers' tail back to where it was."""
        strangers = (self.scores[:, None] - weights * self.shared[:, counts - 1])[~self.target]
        return strangers.mean(axis=0) + TAIL_DEVIATIONS * (strangers.std(axis=0) - 1)

    def accepted_shares(self, counts: Array, weights: Array, offsets: Array, least: float) -> Array:
        """Of the targets, for each line; smoothed over about a deviation, as they are few."""
        usual, scores = self.scores[~self.target].mean(), self.scores[self.target, None]
        lifts = np.maximum(offsets + weights * self.shared[self.target][:, counts - 1], least)
        return scipy.special.ndtr(usual + KEPT_LEAD * (scores - usual) - lifts - TAIL_DEVIATIONS).mean(axis=0)


def _score(scorer: Scorer, visits: Sequence[Visit]) -> list[_Scored]:
    """The first visit is as recorded. All are compared at once, since each call of a scorer has a fixed cost."""
    matrix = scorer.compare(Embeddings.join([v.enrol for v in visits]), Embeddings.join([v.test for v in visits]))
    ends = np.cumsum([visit.target.shape for visit in visits], axis=0)
    blocks = [matrix[e - len(v.enrol) : e, t - len(v.test) : t] for v, (e, t) in zip(visits, ends, strict=True)]
    usual = blocks[0][~visits[0].target]
    return [
        _Scored(((block - usual.mean()) / max(usual.std(), 1e-9)).ravel(), visit.shared, visit.target.ravel())
        for visit, block in zip(visits, blocks, strict=True)
    ]


def _cancelling_weight(places: Sequence[_Scored], count: int) -> float:
    lift, shared = np.sum([[p.scores[~p.target].mean(), p.shared[~p.target, count - 1].mean()] for p in places], axis=0)
    return max(lift, 0) / shared if shared > 0 else 0


def fit_caution(scorer: Scorer, space: PlaceSpace, groups: Sequence[Sequence[Visit]], least: float) -> Caution:
    """Of all the lines that cover the places, the one that accepts the most targets, there and as recorded.

    Each group is one set of voices, as recorded and then in several places. `scorer` has met none of those voices.
    """
    recorded, places = list[_Scored](), list[_Scored]()
    for group in (group for group in groups if group[0].is_usable):
        as_recorded, *elsewhere = _score(scorer, [visit for visit in group if visit.is_usable])
        recorded.append(as_recorded)
        places += elsewhere
    if not places:
        raise UnsupportedError("too few held-out speakers have enough speech to be heard in simulated places")
    sizes = sorted({min(count, len(space.directions)) for count in DIRECTION_COUNTS})
    counts = np.repeat(sizes, len(STRENGTHS))  # these, the weights and the offsets have an entry for each line
    weights = np.outer([_cancelling_weight(places, count) for count in sizes], STRENGTHS).ravel()
    offsets = np.quantile([place.needed_offsets(counts, weights) for place in places], COVERED_SHARE, axis=0)
    shares = sum(
        np.mean([own.accepted_shares(counts, weights, offsets, least) for own in kind], axis=0)
        for kind in (recorded, places)
    )
    _, count, weight, offset = max(np.column_stack([shares, counts, weights, offsets]).tolist())
    return Caution(space.strongest(int(count)), weight, offset)
