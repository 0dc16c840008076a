"""Runs of speech, and the pauses between them."""

from itertools import pairwise

import numpy as np

from twinvox.arrays import Array

LONGEST_PAUSE_FRAMES = 200
MARGIN_FRAMES = 20  # of a longer pause stay, next to the speech


def runs(mask: Array) -> Array:
    """(runs, 2): the first frame of each run of true ones, and the frame after its last."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def even_runs(first: int, stop: int, longest: int) -> list[tuple[int, int]]:
    """These frames in as few runs of one length as can be, none longer than `longest`."""
    if 0 < stop - first <= longest:
        return [(first, stop)]
    return list(pairwise(np.linspace(first, stop, -((first - stop) // longest) + 1).astype(int).tolist()))


def near(mask: Array, frames: int) -> Array:
    """True within that many frames of a true one."""
    totals = np.cumsum(np.concatenate([np.zeros(frames + 1, bool), mask, np.zeros(frames, bool)]), dtype=np.int32)
    return totals[2 * frames + 1 :] > totals[: len(mask)]


def bridged(speech: Array, frames: int) -> Array:
    """With the pauses of up to that many frames filled in."""
    filled = speech.copy()
    for first, stop in runs(~speech):
        filled[first:stop] = stop - first <= frames and first > 0 and stop < len(speech)
    return filled


def with_short_pauses(speech: Array) -> Array:
    """What a network is given to hear. It was trained on speech with its pauses, so only long ones are taken out."""
    heard = np.full(len(speech), speech.any())
    for first, stop in runs(~speech):
        if stop - first > LONGEST_PAUSE_FRAMES:
            heard[first + MARGIN_FRAMES * (first > 0) : stop - MARGIN_FRAMES * (stop < len(speech))] = False
    return heard
