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
from twinvox.groups import number

DIRECTION_COUNTS = (4, 8, 16, 32, 64)
STRENGTHS = (0, 0.5, 1, 1.5, 2, 3, 4, 6)  # against the weight that would cancel the places' mean lift
COVERED_SHARE = 0.9  # of the places
TAIL_DEVIATIONS = 2.3  # where 1% of strangers lie
KEPT_LEAD = 0.78  # these targets share their recording; see held_out.py
MIN_STRANGER_TRIALS = 12


def learn_place_space(clean: Embeddings, placed: Embeddings, places: Array) -> PlaceSpace:
    """The principal directions of each place's mean change. Row for row, `placed` is `clean` as heard in `places`."""
    changes, origin = [], np.zeros(1, np.float32)
    for place in np.unique(places):
        rows = np.flatnonzero(places == place)
        before = points_of(clean.take(rows))
        changes.append((points_of(placed.take(rows)) - before).mean(axis=0))
        origin = origin + before.sum(axis=0) / len(places)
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

    def needed_offset(self, count: int, weight: float) -> float:
        """What brings the strangers' tail back to where it was."""
        strangers = (self.scores - weight * self.shared[:, count - 1])[~self.target]
        return float(strangers.mean() + TAIL_DEVIATIONS * (strangers.std() - 1))

    def accepted_share(self, count: int, weight: float, offset: float, least: float) -> float:
        """Of the targets, smoothed over about a deviation, as they are few."""
        usual, scores = self.scores[~self.target].mean(), self.scores[self.target]
        lift = np.maximum(offset + weight * self.shared[self.target, count - 1], least)
        return float(scipy.special.ndtr(usual + KEPT_LEAD * (scores - usual) - lift - TAIL_DEVIATIONS).mean())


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

    def line(count: int, weight: float) -> tuple[float, int, float, float]:
        offset = float(np.quantile([place.needed_offset(count, weight) for place in places], COVERED_SHARE))
        shares = [
            np.mean([own.accepted_share(count, weight, offset, least) for own in kind]) for kind in (recorded, places)
        ]
        return float(np.mean(shares)), count, weight, offset

    counts = sorted({min(count, len(space.directions)) for count in DIRECTION_COUNTS})
    lines = [line(count, strength * _cancelling_weight(places, count)) for count in counts for strength in STRENGTHS]
    _, count, weight, offset = max(lines)
    return Caution(space.strongest(count), weight, offset)
