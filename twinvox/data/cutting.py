"""Which cuts are made of a stretch, and in which sets. They are planned on its clock alone."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.data import cuts
from twinvox.data.cuts import DEVELOPMENT, PIECES, TILE_SECONDS, TILES, WHOLE, Cut, Span, cut_set
from twinvox.data.folds import CUTS_PER_SIDE
from twinvox.data.stretches import SidePlan, Stretch
from twinvox.features.mfcc import FRAMES_PER_SECOND

DEVELOPMENT_TEST_SECONDS = (5.0, 3.0)  # beside the tiles themselves
ENROLMENT_TILES = 15
SHORT_SHARE = 2 / 3  # a cut that is more of its piece than this would only count the piece twice
USED_WHOLE, SHORT, DEVELOPMENT_TEST = "used whole", "short", "development"  # a cut's marks


@dataclass(frozen=True)
class EvaluationCutter:
    """The start of an enrolment or test utterance, at each duration."""

    cut_by: str
    group: str
    durations: Sequence[float]

    def cut(self, stretch: Stretch, clock: Array) -> Iterator[Cut]:
        everything = 0, len(clock)
        for seconds in self.durations:
            span = everything if seconds == WHOLE else cuts.start_of(clock, seconds, everything)
            too_short = seconds != WHOLE and clock.sum() < (seconds - 0.1) * FRAMES_PER_SECOND
            yield Cut(cut_set(self.group, seconds), stretch.id, stretch.id, *span, marks=[USED_WHOLE] * int(too_short))


class _TiledSide:
    """A training side's tiles, and the cuts that are made from them."""

    def __init__(self, side: str, clock: Array, most: int) -> None:
        self._clock = clock
        spans = cuts.tiles(clock, most)
        self.tiles = [Cut(TILES, f"{side}-{index:04d}", side, *span) for index, span in enumerate(spans)]

    def summed(self, name: str, run: range) -> Cut:
        first, last = self.tiles[run[0]], self.tiles[run[-1]]
        return Cut(name, first.id, first.side, first.first, last.stop, [self.tiles[index].id for index in run])

    def start(self, group: str, seconds: float, run: range, marks: Sequence[str] = ()) -> Cut:
        """The first `seconds` of a run of tiles."""
        first, last = self.tiles[run[0]], self.tiles[run[-1]]
        span: Span = cuts.start_of(self._clock, seconds, (first.first, last.stop))
        return Cut(cut_set(group, seconds), first.id, first.side, *span, marks=list(marks))


@dataclass(frozen=True)
class TrainingCutter:
    """Tiles; long pieces, which are sums of tiles; short cuts; and for a development side, its enrolment and tests."""

    cut_by: str
    long_duration: float
    short_durations: Sequence[float]
    short_cuts: str

    def cut(self, stretch: Stretch, clock: Array) -> Iterator[Cut]:
        assert stretch.plan
        side = _TiledSide(stretch.id, clock, stretch.plan.max_cuts)
        if not side.tiles:
            return
        # A label with one side needs two pieces, or it would show no variation at all.
        for piece in cuts.pieces(len(side.tiles), self.long_duration, at_least=2 if stretch.plan.alone else 1):
            yield side.summed(PIECES, piece)
            for seconds in self.short_durations:
                yield from self._short_cuts(side, piece, seconds)
        if stretch.plan.development:
            yield from _development_cuts(side, stretch.plan)
        yield from side.tiles  # last, as the others have marked them

    def _short_cuts(self, side: _TiledSide, piece: range, seconds: float) -> Iterator[Cut]:
        if seconds > SHORT_SHARE * TILE_SECONDS * len(piece):
            return
        stride = math.ceil(seconds / TILE_SECONDS)
        for index in piece[:1] if self.short_cuts == "first" else piece[: len(piece) - stride + 1 : stride]:
            if seconds == TILE_SECONDS:
                side.tiles[index].marks.append(SHORT)
            else:
                yield side.start(PIECES, seconds, range(index, piece.stop), [SHORT])


def _development_cuts(side: _TiledSide, plan: SidePlan) -> Iterator[Cut]:
    count = len(side.tiles)
    enrolled = count if plan.recurs else max(1, count // 2)  # else its other half holds the tests
    yield side.summed(DEVELOPMENT, range(min(enrolled, ENROLMENT_TILES)))
    for index in cuts.spread(count, CUTS_PER_SIDE):
        side.tiles[index].marks.append(DEVELOPMENT_TEST)
        for seconds in DEVELOPMENT_TEST_SECONDS:
            yield side.start(DEVELOPMENT, seconds, range(index, index + 1))


Cutter = EvaluationCutter | TrainingCutter


def plan_cuts(cutter: Cutter, stretch: Stretch, frames: int, find_speech: Callable[[], Array]) -> list[Cut]:
    """`find_speech` gives a decision for each frame, and is called only if durations count speech."""
    clock = find_speech() if cutter.cut_by == "speech" and frames else np.ones(frames, bool)
    return list(cutter.cut(stretch, clock))
