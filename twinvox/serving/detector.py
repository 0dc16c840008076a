"""Only speech is a voice. The VAD tells sound from its background; a detector tells whether that sound is talk."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from twinvox import limits
from twinvox.arrays import Array
from twinvox.errors import InputError
from twinvox.features.frontend import Reader
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.features.talk import talk_frames
from twinvox.network import hub
from twinvox.network.silero import Silero

SIGNAL, SILERO, NONE = NAMES = ("signal", "silero", "none")
FILE = "detector.onnx"
BLOCK_SECONDS = 30  # which bounds memory
Choice = str | os.PathLike[str]


@dataclass(frozen=True, repr=False)
class Detector:
    talk_frames: Callable[[Array, int], Array]  # of samples at a rate
    onnx: bytes | None = None

    def talk(self, read: Reader, length: int, rate: int) -> Array:
        """True for each frame that lies in a stretch of talk."""
        bounds = [*(block * BLOCK_SECONDS * rate for block in range(max(1, length // (BLOCK_SECONDS * rate)))), length]
        return np.concatenate([self.talk_frames(read(slice(*span)), rate) for span in pairwise(bounds)])


def _everywhere(samples: Array, rate: int) -> Array:
    return np.ones(len(samples) * FRAMES_PER_SECOND // rate, bool)


BY_SIGNAL = Detector(talk_frames)


def by_silero(onnx: bytes) -> Detector:
    return Detector(Silero(onnx).talk_frames, onnx)


def choose_detector(choice: Choice) -> Detector:
    """One of NAMES, or the file of Silero's network."""
    if choice in (SIGNAL, NONE):
        return BY_SIGNAL if choice == SIGNAL else Detector(_everywhere)
    path = hub.fetch(hub.DETECTOR, "--detector") if choice == SILERO else Path(choice)
    if not path.is_file() or path.stat().st_size > limits.NETWORK_BYTES:
        raise InputError(f"--detector: {path} is no detector's file. Give one, or name {', '.join(NAMES)}.")
    Silero(onnx := path.read_bytes()).check(path)
    return by_silero(onnx)
