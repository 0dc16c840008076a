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
STATE_SIZE = 128
LANE_SECONDS = 30  # in shorter ones it misses more speech
MIN_PROBABILITY = 0.5
WINDOW_FRAMES, LEAST_FRAMES = 300, 70


@dataclass(frozen=True, repr=False)
class Silero:
    onnx: bytes

    @cached_property
    def _session(self) -> Any:
        return engines.session_of(self.onnx, threads=1)

    def _probabilities(self, lanes: Array, rate: int) -> Array:
        """(lanes, chunks). Each lane is whole chunks of samples, after the first one's context."""
        chunk, context = round(CHUNK_SECONDS * rate), round(CONTEXT_SECONDS * rate)
        state, probabilities = np.zeros((2, len(lanes), STATE_SIZE), np.float32), []
        for first in range(0, lanes.shape[1] - context, chunk):
            inputs = {"input": lanes[:, first : first + context + chunk], "state": state, "sr": np.array(rate)}
            probability, state = self._session.run(None, inputs)
            probabilities.append(probability)
        return np.hstack(probabilities)

    def speech(self, samples: Array, rate: int, lanes: int = 1) -> Array:
        """A decision for each frame. It takes 8 and 16 kHz. The lanes are consecutive stretches, heard as one batch."""
        chunk, context = round(CHUNK_SECONDS * rate), round(CONTEXT_SECONDS * rate)
        step = max(1, -(-len(samples) // (lanes * chunk))) * chunk
        padded = np.pad(samples.astype(np.float32), (context, lanes * step - len(samples)))
        stretches = np.lib.stride_tricks.sliding_window_view(padded, context + step)[::step]
        probabilities = self._probabilities(stretches, rate).ravel()
        starts = np.arange(len(samples) * FRAMES_PER_SECOND // rate) * rate // FRAMES_PER_SECOND
        return probabilities[starts // chunk] > MIN_PROBABILITY

    def quick_speech(self, samples: Array, rate: int) -> Array:
        """One chunk is so little work that a batch of several takes hardly longer."""
        return self.speech(samples, rate, lanes=max(1, len(samples) // (LANE_SECONDS * rate)))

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
