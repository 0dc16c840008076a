"""Where to cut: short tests from the start of an utterance, and training audio into tiles and long pieces.

A clock has one entry a frame: 1 where the frame counts toward a duration. With all ones it measures clock time, and
with VAD decisions it measures speech.
"""

from itertools import pairwise

import numpy as np

from twinvox.arrays import Array
from twinvox.features.mfcc import FRAMES_PER_SECOND

TILE_SECONDS = 10
OVERHANG = 2  # a 25 ms window makes N seconds of audio two frames short of 100 N
Span = tuple[int, int]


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
