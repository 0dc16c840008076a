"""What a network is given to hear. It was trained on speech with its pauses, so only long ones are taken out."""

import numpy as np

from twinvox.arrays import Array

LONGEST_PAUSE_FRAMES = 200
MARGIN_FRAMES = 20  # of a longer pause stay, next to the speech


def runs(mask: Array) -> Array:
    """(runs, 2): the first frame of each run of true ones, and the frame after its last."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def with_short_pauses(speech: Array) -> Array:
    heard = np.full(len(speech), speech.any())
    for first, stop in runs(~speech):
        if stop - first > LONGEST_PAUSE_FRAMES:
            heard[first + MARGIN_FRAMES * (first > 0) : stop - MARGIN_FRAMES * (stop < len(speech))] = False
    return heard
