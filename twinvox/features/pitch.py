"""Pitch, by the autocorrelation of each frame's lower harmonics."""

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.features.bandwidth import NARROW_RATE as RATE
from twinvox.features.mfcc import FRAMES_PER_SECOND

WINDOW_SAMPLES, FFT_SIZE = 400, 1024
BAND_HERTZ = (80, 1600)  # where a voice's harmonics stand furthest above noise
SOUGHT_HERTZ = (60, 1200)  # past any talker's, so that a cry is not taken for the octave below it
NEARLY = 0.8  # the shortest lag whose peak has this share of the highest is the period


def _autocorrelation(samples: Array) -> Array:
    """(frames, lags), 1 at lag 0. It is that of the spectrum's magnitude, so that no one resonance rules it."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, WINDOW_SAMPLES)[:: RATE // FRAMES_PER_SECOND]
    window, lags = np.hanning(WINDOW_SAMPLES).astype(np.float32), RATE // SOUGHT_HERTZ[0] + 2
    low, high = (round(hertz * FFT_SIZE / RATE) for hertz in BAND_HERTZ)
    magnitudes = np.abs(scipy.fft.rfft(frames * window, FFT_SIZE)[:, :high])
    magnitudes[:, :low] = 0
    found = scipy.fft.irfft(magnitudes, FFT_SIZE)[:, :lags]
    taper = scipy.fft.irfft(np.abs(scipy.fft.rfft(window, FFT_SIZE)[:high]), FFT_SIZE)[:lags]
    return found / np.maximum(found[:, :1], 1e-20) / np.sqrt(taper / taper[0])


def pitch_track(samples: Array) -> tuple[Array, Array]:
    """For each frame of audio at 8 kHz: the pitch in Hz, and how periodic it is, from 0 to about 1."""
    curve = _autocorrelation(samples)
    before, middle, after = curve[:, :-2], curve[:, 1:-1], curve[:, 2:]
    peaks = np.where((middle > before) & (middle >= after), middle, 0)
    peaks[:, : RATE // SOUGHT_HERTZ[1]] = 0
    chosen = np.arange(len(curve)), np.argmax(peaks >= NEARLY * peaks.max(axis=1, keepdims=True), axis=1)
    bend = np.minimum(before[chosen] - 2 * middle[chosen] + after[chosen], -1e-9)
    lag = chosen[1] + 1 + np.clip((before[chosen] - after[chosen]) / (2 * bend), -0.5, 0.5)  # a parabola's top
    return RATE / lag, peaks[chosen]
