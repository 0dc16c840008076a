"""Silero's speech detector, a recurrent network that hears 32 ms at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from twinvox.arrays import Array
from twinvox.errors import InputError
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.network import engines, extra

CHUNK_SECONDS, CONTEXT_SECONDS = 0.032, 0.004
STATE_SHAPE = (2, 1, 128)
MIN_PROBABILITY = 0.5
WINDOW_FRAMES, LEAST_FRAMES = 300, 70


@dataclass(frozen=True, repr=False)
class Silero:
    onnx: bytes

    @cached_property
    def _session(self) -> Any:
        return engines.session_of(self.onnx, threads=1)

    def speech(self, samples: Array, rate: int) -> Array:
        """A decision for each frame. It takes 8 and 16 kHz."""
        chunk, context = round(CHUNK_SECONDS * rate), round(CONTEXT_SECONDS * rate)
        padded = np.pad(samples.astype(np.float32), (context, chunk))[None]
        state, probabilities = np.zeros(STATE_SHAPE, np.float32), []
        for first in range(0, len(samples), chunk):
            inputs = {"input": padded[:, first : first + context + chunk], "state": state, "sr": np.array(rate)}
            probability, state = self._session.run(None, inputs)
            probabilities.append(probability.item())
        starts = np.arange(len(samples) * FRAMES_PER_SECOND // rate) * rate // FRAMES_PER_SECOND
        return np.array(probabilities)[starts // chunk] > MIN_PROBABILITY

    def talk_frames(self, samples: Array, rate: int) -> Array:
        """True for each frame that lies in a window with enough speech. A click or a cough has too little."""
        speech, window = self.speech(samples, rate), np.ones(WINDOW_FRAMES, int)
        return np.convolve(np.convolve(speech, window) >= LEAST_FRAMES, window, "valid") > 0 if len(speech) else speech

    def check(self, name: object) -> None:
        extra.load("onnxruntime")
        try:
            self.speech(np.zeros(1600), 16000)
        except Exception:  # ONNX Runtime's errors share no other base
            raise InputError(f"{name} is not Silero's detector, version 5 or 6, in ONNX. Give that file.") from None
