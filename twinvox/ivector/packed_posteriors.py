"""Posteriors as stage 5 stores them: in four bytes each, which is a third of the disk and of the time to write it.

A row is two 16-bit numbers: the component, plus NEW_FRAME if it is its frame's first; and the posterior, in 65,535ths.
"""

import numpy as np

from twinvox.arrays import Array, compiled

NEW_FRAME, CERTAIN = 1 << 15, np.float32(65535)


@compiled
def pack(posteriors: Array) -> Array:
    """From (frame, component, posterior) rows, in which every frame has its turn."""
    packed, last_frame = np.empty((len(posteriors), 2), np.uint16), np.float32(-1)
    for row in range(len(posteriors)):
        packed[row, 0] = int(posteriors[row, 1]) + NEW_FRAME * (posteriors[row, 0] != last_frame)
        packed[row, 1] = int(posteriors[row, 2] * CERTAIN + np.float32(0.5))
        last_frame = posteriors[row, 0]
    return packed


@compiled
def unpack(packed: Array) -> Array:
    posteriors, frame = np.empty((len(packed), 3), np.float32), -1
    for row in range(len(packed)):
        frame += packed[row, 0] >= NEW_FRAME
        posteriors[row, 0], posteriors[row, 1] = frame, packed[row, 0] & (NEW_FRAME - 1)
        posteriors[row, 2] = np.float32(packed[row, 1]) / CERTAIN
    return posteriors
