"""Tell talk from other sounds by a few measures of the signal. None survives every room, but their sum does."""

from typing import NamedTuple

import numpy as np
import scipy
import soxr

from twinvox.arrays import Array
from twinvox.features.mfcc import FRAMES_PER_SECOND, TINY, Mfcc
from twinvox.features.pauses import runs
from twinvox.features.pitch import RATE, pitch_track

WINDOW_FRAMES = 500
FEWEST_LOUD, FEWEST_VOICED = 50, 30  # a second of speech has this many frames; the VAD also counts echoes and tails
LOUD_RANGE, BAND_RANGE = 5.5, 8.0  # natural logs of power: 24 and 35 dB
VOICED, CLEARLY_VOICED = 0.2, 0.3  # periodicities
USUAL_HERTZ, TALKING_HERTZ = 200, 400  # children's pitch stays below the second
HELD_STEP, MAX_STEP, MIN_GLIDE = 0.002, 0.06, 0.03  # shares of the pitch: from frame to frame, and over a syllable
SYLLABLE_FRAMES = (5, 60)
PHONE_FRAMES, WORD_FRAMES = 7, 45
_ANALYSIS = Mfcc(RATE, num_ceps=1, num_mel_bins=24, low_freq=100, high_freq=3800)


class Signs(NamedTuple):
    """Of a window's loud frames."""

    voicing: float  # the root of their share in syllables: short, gliding runs of a human pitch
    syllables: float  # the root of the number of those, as a bark or a cough has one or two
    height: float  # the log of their pitch, against a usual one
    clarity: float  # the median periodicity of those at a human pitch
    drone: float  # the share of those, whether or not they form syllables
    articulation: float  # how far the spectrum's shape moves at the pace of syllables
    cries: float  # their share at a higher pitch than a talker's
    notes: float  # their share at a pitch that is held


WEIGHTS = Signs(
    voicing=3, syllables=1.3, height=-2.5, clarity=8.4, drone=-4.7, articulation=4.2, cries=-4.9, notes=-2.9
)
LEAST_SUM = 2.4  # about 996 in 1000 windows of speech reach it, in simulated places too


def _smoothed(values: Array, frames: int) -> Array:
    """Along time, with the ends mirrored."""
    padded = np.pad(values, ((frames // 2 + 1, frames // 2), (0, 0)), "symmetric").cumsum(axis=0, dtype=float)
    return (padded[frames:] - padded[:-frames]) / frames


def _voiced(pitch: Array, periodicity: Array) -> Array:
    return (periodicity > VOICED) & (pitch < TALKING_HERTZ)


def _syllable_frames(pitch: Array, periodicity: Array) -> Array:
    found, level = np.zeros(len(pitch), bool), np.log(pitch)
    voiced = _voiced(pitch, periodicity)
    for first, stop in runs(voiced[1:] & voiced[:-1] & (np.abs(np.diff(level)) < MAX_STEP)):
        glides = np.ptp(level[first : stop + 1]) >= MIN_GLIDE
        found[first:stop] = glides and SYLLABLE_FRAMES[0] <= stop - first <= SYLLABLE_FRAMES[1]
    return found


def _articulation(bands: Array, loud: Array) -> float:
    """The mean log variance along four axes. The strongest is left out, as any sound that starts and stops has one."""
    floored = np.logaddexp(bands, np.quantile(bands.max(axis=1), 0.9) - BAND_RANGE)
    shape = scipy.fft.dct(floored, norm="ortho")[:, 1:11]
    movement = (_smoothed(shape, PHONE_FRAMES) - _smoothed(shape, WORD_FRAMES))[loud]
    return float(np.log(np.maximum(np.linalg.eigvalsh(np.cov(movement.T, bias=True))[-5:-1], TINY)).mean())


def _loud_frames(log_energy: Array) -> Array:
    energy = _smoothed(log_energy[:, None], 5)[:, 0]
    return energy > max(energy.max() - LOUD_RANGE, np.median(energy) - 1)


def _signs(bands: Array, pitch: Array, periodicity: Array, loud: Array) -> Signs:
    clear, held = periodicity > CLEARLY_VOICED, np.abs(np.diff(np.log(pitch), prepend=0)) < HELD_STEP
    voiced, in_syllables = _voiced(pitch, periodicity) & loud, _syllable_frames(pitch, periodicity) & loud
    return Signs(
        voicing=np.sqrt(in_syllables[loud].mean()),
        syllables=np.sqrt(len(runs(in_syllables))),
        height=np.log(np.median(pitch[in_syllables]) / USUAL_HERTZ) if in_syllables.any() else 0,
        clarity=np.median(periodicity[voiced]),
        drone=voiced[loud].mean(),
        articulation=_articulation(bands, loud),
        cries=(clear & (pitch > TALKING_HERTZ))[loud].mean(),
        notes=(clear & held)[loud].mean(),
    )


def _is_talk(logs: Array, pitch: Array, periodicity: Array) -> bool:
    """Of one window. `logs` holds each frame's log energy in every mel band, and then in all."""
    loud = _loud_frames(logs[:, -1])
    if loud.sum() < FEWEST_LOUD or (loud & _voiced(pitch, periodicity)).sum() < FEWEST_VOICED:
        return False
    return bool(np.dot(WEIGHTS, _signs(logs[:, :-1], pitch, periodicity, loud)) >= LEAST_SUM)


def talk_frames(samples: Array, rate: int) -> Array:
    """True for each frame that lies in a window of talk. Windows overlap by half."""
    talk = np.zeros(len(samples) * FRAMES_PER_SECOND // rate, bool)
    if len(talk) < FEWEST_LOUD:
        return talk
    samples = soxr.resample(samples, rate, RATE)
    pitch, periodicity = pitch_track(samples)
    logs = np.log(_ANALYSIS.power(samples) @ _ANALYSIS.bands + TINY)[: len(pitch)]
    bounds = np.linspace(0, len(talk), max(2, round(2 * len(talk) / WINDOW_FRAMES)) + 1).astype(int)
    for window in map(slice, bounds, bounds[2:]):
        talk[window] |= _is_talk(logs[window], pitch[window], periodicity[window])
    return talk
