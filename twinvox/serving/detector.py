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
from twinvox.features.pauses import near
from twinvox.features.talk import talk_frames
from twinvox.network import hub
from twinvox.network.silero import Silero
from twinvox.progress import counted

SIGNAL, SILERO, NONE = NAMES = ("signal", "silero", "none")
FILE = "detector.onnx"
TALK_BLOCK_SECONDS, SPEECH_BLOCK_SECONDS = 30, 240  # these bound memory
EDGE_FRAMES = 30  # a network is late to a word, and the VAD is not
Choice = str | os.PathLike[str]


@dataclass(frozen=True, repr=False)
class Detector:
    talk_frames: Callable[[Array, int], Array]  # of samples at a rate
    onnx: bytes | None = None
    speech_frames: Callable[[Array, int], Array] | None = None  # if it is sharp enough to find the speech itself

    def talk(self, read: Reader, length: int, rate: int) -> Array:
        """True for each frame that lies in a stretch of talk."""
        return _in_blocks(self.talk_frames, read, length, rate, TALK_BLOCK_SECONDS)

    def speech(self, read: Reader, length: int, rate: int, by_vad: Array) -> Array:
        """True for each frame of speech."""
        if not self.speech_frames:
            return by_vad & self.talk(read, length, rate)[: len(by_vad)]
        found = _in_blocks(self.speech_frames, read, length, rate, SPEECH_BLOCK_SECONDS)[: len(by_vad)]
        return found | (by_vad & near(found, EDGE_FRAMES))


def _in_blocks(decide: Callable[[Array, int], Array], read: Reader, length: int, rate: int, seconds: int) -> Array:
    bounds = [*(block * seconds * rate for block in range(max(1, length // (seconds * rate)))), length]
    return np.concatenate(
        [decide(read(slice(*span)), rate) for span in counted(list(pairwise(bounds)), "finding talk")]
    )


def _everywhere(samples: Array, rate: int) -> Array:
    return np.ones(len(samples) * FRAMES_PER_SECOND // rate, bool)


BY_SIGNAL = Detector(talk_frames)


def by_silero(onnx: bytes) -> Detector:
    silero = Silero(onnx)
    return Detector(silero.talk_frames, onnx, silero.quick_speech)


def choose_detector(choice: Choice) -> Detector:
    """One of NAMES, or the file of Silero's network."""
    if choice in (SIGNAL, NONE):
        return BY_SIGNAL if choice == SIGNAL else Detector(_everywhere)
    path = hub.fetch(hub.DETECTOR, "--detector") if choice == SILERO else Path(choice)
    if not path.is_file() or path.stat().st_size > limits.NETWORK_BYTES:
        raise InputError(f"--detector: {path} is no detector's file. Give one, or name {', '.join(NAMES)}.")
    Silero(onnx := path.read_bytes()).check(path)
    return by_silero(onnx)
