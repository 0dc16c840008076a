"""Kaldi's log mel filterbank, as the pretrained networks were trained on it: 80 bins at 16 kHz, and no dither."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.features.mfcc import FRAME_SECONDS, FRAMES_PER_SECOND, PREEMPHASIS

RATE, BINS, LOW_HERTZ = 16000, 80, 20
FRAME, SHIFT, FFT_SIZE = round(FRAME_SECONDS * RATE), RATE // FRAMES_PER_SECOND, 512
FLOOR = np.finfo(np.float32).eps  # of a bin's energy, which is why the scale of the samples matters


def _mel(hertz: Array | float) -> Array:
    return 1127 * np.log1p(np.divide(hertz, 700))


@dataclass(frozen=True)
class Fbank:
    window: Literal["povey", "hamming"]
    full_scale: float  # the value of the loudest sample

    @cached_property
    def _window(self) -> Array:
        shape = np.hanning(FRAME) ** 0.85 if self.window == "povey" else np.hamming(FRAME)
        return (self.full_scale * shape).astype(np.float32)

    @cached_property
    def _filters(self) -> Array:
        """(FFT bins, BINS): triangles in the mel domain, up to the Nyquist frequency."""
        centres, width = np.linspace(_mel(LOW_HERTZ), _mel(RATE / 2), BINS + 2, retstep=True)
        distances = np.abs(_mel(scipy.fft.rfftfreq(FFT_SIZE, 1 / RATE))[:, None] - centres[1:-1])
        return np.maximum(1 - distances / width, 0).astype(np.float32)

    def __call__(self, samples: Array) -> Array:
        """(frames, BINS) from at least a frame of samples, scaled to ±1."""
        frames = np.lib.stride_tricks.sliding_window_view(np.asarray(samples, np.float32), FRAME)[::SHIFT]
        frames = frames - frames.mean(axis=1, keepdims=True)
        padded = np.zeros((len(frames), FFT_SIZE), np.float32)
        padded[:, 1:FRAME] = frames[:, 1:] - np.float32(PREEMPHASIS) * frames[:, :-1]
        padded[:, 0] = np.float32(1 - PREEMPHASIS) * frames[:, 0]  # Kaldi takes the first sample for its own past
        padded[:, :FRAME] *= self._window
        spectra = scipy.fft.rfft(padded)
        return np.log(np.maximum((spectra.real**2 + spectra.imag**2) @ self._filters, FLOOR))
