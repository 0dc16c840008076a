"""Impulse responses of synthetic rooms and microphones."""

import numpy as np
import scipy

from twinvox.arrays import Array, compiled

REVERBERATION_SECONDS = (0.15, 0.9)  # to fall by 60 dB
DIRECT_DB = (-12.0, 3.0)  # the direct sound, against the reverberation
RIPPLE_DB, RIPPLE_KNOTS = 7.0, 14
MICROPHONE_SECONDS = 0.016


@compiled
def deviation(samples: Array) -> np.float32:
    """As `samples.std()`, in a tenth of the time."""
    total = squares = 0.0
    for i in range(len(samples)):
        total, squares = total + samples[i], squares + np.float64(samples[i]) ** 2
    return np.float32(np.sqrt(max(squares / len(samples) - (total / len(samples)) ** 2, 0)))


def random_colour(bins: int, rng: np.random.Generator) -> Array:
    """A gain for each bin: a tilt, and peaks and dips that are evenly spaced in pitch."""
    decibels = rng.normal(0, RIPPLE_DB, RIPPLE_KNOTS) + np.linspace(0, rng.normal(0, 2 * RIPPLE_DB), RIPPLE_KNOTS)
    pitch = np.log1p(np.linspace(0, 20, bins, dtype=np.float32))
    nepers = np.interp(pitch, np.linspace(0, pitch[-1], RIPPLE_KNOTS), decibels * np.log(10) / 20)
    return np.exp(nepers, dtype=np.float32)


def coloured(samples: Array, rng: np.random.Generator) -> Array:
    spectrum = scipy.fft.rfft(samples.astype(np.float32))
    return scipy.fft.irfft(spectrum * random_colour(len(spectrum), rng), len(samples))


def microphone_response(rate: int, rng: np.random.Generator) -> Array:
    length = round(MICROPHONE_SECONDS * rate)
    return coloured(np.eye(1, length, length // 2)[0], rng) * np.hanning(length)


def room_response(rate: int, rng: np.random.Generator) -> Array:
    """The direct sound, and then reflections that thicken as they die away."""
    seconds = np.exp(rng.uniform(*np.log(REVERBERATION_SECONDS)))
    time = np.arange(round(seconds * rate)) / rate
    reflections = rng.standard_normal(len(time)) * (rng.random(len(time)) < (time / rng.uniform(0.005, 0.05)) ** 2)
    tail = coloured(reflections * 10 ** (-3 * time / seconds), rng)
    return tail / np.linalg.norm(tail) + (time == 0) * 10 ** (rng.uniform(*DIRECT_DB) / 20)
