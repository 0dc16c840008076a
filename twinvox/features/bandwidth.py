"""Tell telephone speech from wide-band speech, whatever rate it was saved at, and however it was brought there."""

import numpy as np

from twinvox.arrays import Array
from twinvox.features.denoise import estimate_noise, frame_totals
from twinvox.features.mfcc import Mfcc

NARROW_RATE, WIDE_RATE = 8000, 16000
CLIFF_DB = -30.0  # how far the spectrum falls, from just under the telephone's band edge to above it
BELOW_HERTZ, ABOVE_HERTZ = (2400, 3400), (4500, 6000)
NOISE_FACTOR, LEAST_SPEECH_SHARE = 1.4, 1e-3
MIRRORED_HERTZ = (400, 3400)
MIRROR_FRAMES = 200  # the loudest, where an image stands above any noise that was added later
MIN_MIRROR_CORRELATION = 0.38
_ANALYSIS = Mfcc(WIDE_RATE, num_ceps=1, num_mel_bins=1, low_freq=0, high_freq=0)


def _bins(power: Array, hertz: tuple[float, float]) -> slice:
    return slice(*(round(edge / (WIDE_RATE / 2) * (power.shape[-1] - 1)) for edge in hertz))


def _has_a_cliff(power: Array) -> bool:
    """In the speech alone, since hiss that was added later fills the whole band."""
    mean = power.mean(axis=0)
    speech = np.maximum(mean - NOISE_FACTOR * estimate_noise(power, frame_totals(power)), LEAST_SPEECH_SHARE * mean)
    spectrum = speech * _ANALYSIS.power_weights
    below, above = (spectrum[_bins(spectrum, band)].mean() for band in (BELOW_HERTZ, ABOVE_HERTZ))
    return bool(above < below * 10 ** (CLIFF_DB / 10))


def _ripple(power: Array) -> Array:
    """What is left of a log spectrum without its envelope, and without what all frames share."""
    slopes = np.diff(np.log(power + 1e-20), axis=1)
    return (slopes - slopes.mean(axis=0)).ravel()


def _mirror_correlation(power: Array) -> float:
    loudest, band = power[np.argsort(power.sum(axis=1))[-MIRROR_FRAMES:]], _bins(power, MIRRORED_HERTZ)
    low, high = _ripple(loudest[:, band]), _ripple(loudest[:, ::-1][:, band])
    return float(low @ high / max(np.linalg.norm(low) * np.linalg.norm(high), 1e-20))


def is_mirrored(power: Array) -> bool:
    """Repeating or interpolating samples fills the upper band with the lower one's image. `power` is at WIDE_RATE."""
    return len(power) > 1 and _mirror_correlation(power) > MIN_MIRROR_CORRELATION


def is_narrowband(samples: Array) -> bool:
    """`samples` are at WIDE_RATE."""
    power = _ANALYSIS.power(samples)
    return bool(len(power)) and (_has_a_cliff(power) or is_mirrored(power))
