"""Where to cut: short tests from the start of an utterance, and training audio into tiles and long pieces.

A clock has one entry a frame: 1 where the frame counts toward a duration. With all ones it measures clock time, and
with VAD decisions it measures speech.
"""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from twinvox.arrays import Array
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.io.shards import Key

TILE_SECONDS = 10
OVERHANG = 2  # a 25 ms window makes N seconds of audio two frames short of 100 N
Span = tuple[int, int]  # the first frame, and the one after the last
WHOLE = float("inf")  # the duration of an utterance that is not cut


def condition_name(seconds: float) -> str:
    return "full" if seconds == WHOLE else f"{seconds:g}s"


def cut_set(group: str, seconds: float) -> str:
    """`test` for whole utterances, `test_3s` for their first three seconds."""
    return group if seconds == WHOLE else f"{group}_{condition_name(seconds)}"


PIECES = "train"
TILES = cut_set(PIECES, TILE_SECONDS)  # all other training sets are sums of these, or cuts that start with one
DEVELOPMENT = "dev"  # the enrolments of development trials; dev_3s and its like hold their tests


@dataclass(frozen=True)
class Cut:
    set: str
    id: str
    side: str  # the stretch that it was cut from
    first: int  # frames
    stop: int
    parts: list[str] = field(default_factory=list)  # the tiles whose statistics it sums, if it has no frames of its own
    marks: list[str] = field(default_factory=list)

    @property
    def key(self) -> Key:
        return self.set, self.id

    @property
    def nominal_seconds(self) -> float:
        """The duration that its set was cut to."""
        return float(self.set.partition("_")[2].removesuffix("s") or WHOLE)

    @property
    def analysed(self) -> list[Key]:
        """The cuts whose frames it is made of."""
        return [(TILES, part) for part in self.parts] or [self.key]


def start_of(clock: Array, seconds: float, within: Span) -> Span:
    """The first `seconds` of a span, or all of it if it is shorter."""
    counted = within[0] + np.flatnonzero(clock[slice(*within)])[: round(seconds * FRAMES_PER_SECOND) - OVERHANG]
    return (int(counted[0]), int(counted[-1]) + 1) if len(counted) else (within[0], within[0])


def tiles(clock: Array, most: int) -> list[Span]:
    """Consecutive cuts of TILE_SECONDS; the last takes the remainder, and so holds 5 to 15 s."""
    counted, size = np.flatnonzero(clock), TILE_SECONDS * FRAMES_PER_SECOND
    count = max(1, round(len(counted) / size)) if len(counted) else 0
    bounds = [*range(0, count * size, size), len(counted)][: most + 1]
    return [(int(counted[first]), int(counted[stop - 1]) + 1) for first, stop in pairwise(bounds)]


def pieces(count: int, seconds: float, at_least: int) -> list[range]:
    """Runs of tiles that last about `seconds` each."""
    number = min(count, max(at_least, round(count * TILE_SECONDS / seconds)))
    return [range(first, stop) for first, stop in pairwise(np.linspace(0, count, number + 1).round().astype(int))]


def spread(count: int, most: int) -> list[int]:
    """Up to `most` of the numbers below `count`, evenly spaced, the first and last among them."""
    return sorted(set(np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()))
