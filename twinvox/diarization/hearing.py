"""Where a recording holds speech, whoever's it is."""

from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.features.denoise import SILENT_DB
from twinvox.features.frontend import FrontEnd, Signal
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.features.pauses import even_runs, near
from twinvox.progress import counted

BLOCK_FRAMES = 120 * FRAMES_PER_SECOND  # the VAD learns its codebooks afresh this often
LOUD_SHARE = 0.7  # of the way from the background to loud speech, in log energy
LEAST_RISE = 1.4  # 6 dB


@dataclass(frozen=True)
class Hearing:
    """One entry a frame."""

    cepstra: Array
    speech: Array


def _with_loud_frames(speech: Array, log_energy: Array, audible: Array) -> Array:
    """The VAD learns speech from the loudest speaker, and can pass over what another says in between."""
    if not speech.any():
        return speech
    background, loud = np.quantile(log_energy[audible], 0.05), np.quantile(log_energy[speech], 0.9)
    is_loud = log_energy > background + max(LOUD_SHARE * (loud - background), LEAST_RISE)
    return speech | (is_loud & near(speech, FRAMES_PER_SECOND))


def hear(front_end: FrontEnd, signal: Signal) -> Hearing:
    """By the VAD alone, which takes many other sounds for speech."""
    cepstra, speech = np.empty((signal.frames, front_end.mfcc.num_ceps), np.float32), np.zeros(signal.frames, bool)
    for first, stop in counted(even_runs(0, signal.frames, BLOCK_FRAMES), "finding speech"):
        own, cues = signal.analyse(first, stop)
        audible, is_tone = cues[:, 0] > SILENT_DB, cues[:, 1] > 0
        found = _with_loud_frames(front_end.speech(own, cues), own[:, 0], audible) & ~is_tone
        cepstra[first:stop], speech[first:stop] = own, found
    return Hearing(cepstra, speech)
