"""An utterance's statistics as one long vector. It keeps what a T trained on few speakers has no direction for."""

import numpy as np

from twinvox.arrays import Array
from twinvox.ivector.stats import Stats

RELEVANCE = 4.0
LEVELS_PER_DEVIATION = 16  # a byte a value then covers ±8 deviations


def supervector(stats: Stats, row: int) -> Array:
    """F_c / √(N_c + r), whose noise is about the same in every component, as (gaussians, dimensions) int8."""
    scales = LEVELS_PER_DEVIATION / np.sqrt(stats.counts[row] + np.float32(RELEVANCE))
    levels = stats.firsts[row].reshape(len(scales), -1) * scales[:, None]
    return np.clip(np.rint(levels, out=levels), -127, 127, out=levels).astype(np.int8)
