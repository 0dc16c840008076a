"""Which cuts stage 1 makes of a stretch, and in which sets."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from twinvox.arrays import Array
from twinvox.backend.development import CUTS_PER_SIDE
from twinvox.data import cuts
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.recipe.layout import DEVELOPMENT_ENROLMENT, DEVELOPMENT_SECONDS, PIECES, TILES, cut_set
from twinvox.recipe.shards import Cut

ENROLMENT_TILES = 15
SHORT_SHARE = 2 / 3  # a cut that is more of its piece than this would only count the piece twice


def evaluation_cuts(group: str, name: str, clock: Array, durations: Sequence[float]) -> Iterator[Cut]:
    for seconds in durations:
        whole = math.isinf(seconds)
        span = (0, len(clock)) if whole else cuts.start_of(clock, seconds, (0, len(clock)))
        too_short = not whole and clock.sum() < (seconds - 0.1) * FRAMES_PER_SECOND
        yield Cut(cut_set(group, seconds), name, name, *span, marks=["used whole"] if too_short else [])


def training_cuts(side: str, clock: Array, plan: Mapping[str, Any], settings: Mapping[str, Any]) -> Iterator[Cut]:
    """Tiles; long pieces, which are sums of tiles; short cuts; and for a development side, its enrolment and tests."""
    tiles = cuts.tiles(clock, plan["max_cuts"])
    names = [f"{side}-{index:04d}" for index in range(len(tiles))]
    marks: list[list[str]] = [[] for _ in tiles]

    def summed(name: str, run: range) -> Cut:
        return Cut(name, names[run[0]], side, tiles[run[0]][0], tiles[run[-1]][1], [names[index] for index in run])

    # A label with one side needs two pieces, or it would show no variation at all.
    for piece in cuts.pieces(len(tiles), settings["long_duration"], 2 if plan["alone"] else 1) if tiles else []:
        yield summed(PIECES, piece)
        for seconds in settings["short_durations"]:
            stride = math.ceil(seconds / cuts.TILE_SECONDS)
            starts = piece[:1] if settings["short_cuts"] == "first" else piece[: len(piece) - stride + 1 : stride]
            for index in starts if seconds <= SHORT_SHARE * cuts.TILE_SECONDS * len(piece) else ():
                if seconds == cuts.TILE_SECONDS:
                    marks[index].append("short")
                else:
                    span = cuts.start_of(clock, seconds, (tiles[index][0], tiles[piece[-1]][1]))
                    yield Cut(cut_set(PIECES, seconds), names[index], side, *span, marks=["short"])
    if plan["development"] and tiles:
        enrolled = len(tiles) if plan["recurs"] else max(1, len(tiles) // 2)  # else its other half holds the tests
        yield summed(DEVELOPMENT_ENROLMENT, range(min(enrolled, ENROLMENT_TILES)))
        for index in cuts.spread(len(tiles), CUTS_PER_SIDE):
            marks[index].append("development")
            for seconds in DEVELOPMENT_SECONDS:
                span = cuts.start_of(clock, seconds, tiles[index])
                yield Cut(cut_set(DEVELOPMENT_ENROLMENT, seconds), names[index], side, *span)
    for name, span, own in zip(names, tiles, marks, strict=True):
        yield Cut(TILES, name, side, *span, marks=own)
