"""Tell telephone speech from wide-band speech, whatever rate it was saved at."""

import numpy as np

from twinvox.arrays import Array
from twinvox.features.mfcc import Mfcc

NARROW_RATE, WIDE_RATE = 8000, 16000
CLIFF_DB = -30.0  # how far the spectrum falls, from just under the telephone's band edge to above it
_ANALYSIS = Mfcc(WIDE_RATE, num_ceps=1, num_mel_bins=1, low_freq=0, high_freq=0)


def is_narrowband(samples: Array) -> bool:
    """`samples` are at WIDE_RATE."""
    spectrum = _ANALYSIS.power(samples).sum(axis=0) * _ANALYSIS.power_weights
    hertz = np.linspace(0, WIDE_RATE / 2, len(spectrum))
    below, above = (spectrum[(hertz > low) & (hertz < high)].mean() for low, high in ((2400, 3400), (4500, 6000)))
    return bool(above < below * 10 ** (CLIFF_DB / 10))
