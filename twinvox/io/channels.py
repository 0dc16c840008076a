"""Whether the channels of a recording carry one talker, or each its own.

Two microphones hear one talker at levels a constant distance apart. In a call, each channel has speech that the other
lacks, or has only as crosstalk.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from twinvox.arrays import Array

FRAME_SECONDS = 0.02
BAND_HZ = 200, 3400
SMOOTHED_FRAMES = 5
SILENCE_DB = -110  # digital silence
PEAK_FRAMES = 15  # a channel's peak is the level that this many frames reach; a click is shorter
LIVE_DB = 6  # a channel whose peak is less above its floor holds only hiss or hum
DEAD_DB = 50  # and one that is this far below another, only what leaks from it
SPEECH_RANGE_DB = 25  # below a channel's peak
OWN_DB = 7  # above what the other channel explains
LAG_FRAMES, LEAD_FRAMES = 10, 3  # a far microphone hears the talker later, and the room's echo after that
LEAST_OWN_FRAMES, LEAST_OWN_SHARE = 20, 0.05  # either is enough to show a second talker
LEAST_CORRELATION = 0.7


def frame_powers(samples: Array, rate: int) -> Array:
    """In the band of speech, of each whole frame."""
    width = round(FRAME_SECONDS * rate)
    frames = samples[: len(samples) // width * width].reshape(-1, width)
    spectra = np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * np.hanning(width).astype(np.float32))
    low, high = (round(edge * FRAME_SECONDS) for edge in BAND_HZ)
    return np.sum(np.abs(spectra[:, low:high]) ** 2, axis=1) / width**2


class Envelope:
    """One channel's level in dB, frame by frame."""

    def __init__(self, powers: Array) -> None:
        smooth = sliding_window_view(np.pad(powers, SMOOTHED_FRAMES // 2, "edge"), SMOOTHED_FRAMES).mean(axis=1)
        self.levels = 10 * np.log10(np.maximum(smooth, 10 ** (SILENCE_DB / 10)))
        heard = np.sort(self.levels[self.levels > SILENCE_DB + 1])
        self.floor = float(heard[len(heard) // 10]) if len(heard) else SILENCE_DB
        self.peak = float(heard[-min(PEAK_FRAMES, 1 + len(heard) // 10)]) if len(heard) else SILENCE_DB
        self.speech = self.levels > max(self.floor + LIVE_DB, self.peak - SPEECH_RANGE_DB)

    @property
    def contrast(self) -> float:
        return self.peak - self.floor

    def has_speech_beside(self, other: "Envelope") -> bool:
        usual_gap = np.median((self.levels - other.levels)[other.speech])
        padded = np.pad(other.levels, (LAG_FRAMES, LEAD_FRAMES), "edge")
        explained = sliding_window_view(padded, LAG_FRAMES + LEAD_FRAMES + 1).max(axis=1) + usual_gap
        own = np.count_nonzero(self.speech & (self.levels > explained + OWN_DB))
        return bool(own >= min(LEAST_OWN_FRAMES, LEAST_OWN_SHARE * np.count_nonzero(self.speech)))

    def follows(self, other: "Envelope") -> bool:
        """Talkers who both speak all the time leave no stretch to either, but rise and fall apart."""
        depth = min(self.contrast, other.contrast, SPEECH_RANGE_DB)
        mine, theirs = (np.maximum(own.levels, own.peak - depth) for own in (self, other))
        alike = (np.corrcoef(mine, np.roll(theirs, lag))[0, 1] for lag in range(-LEAD_FRAMES, LEAD_FRAMES + 1))
        return max(alike) > LEAST_CORRELATION


def _one_talker(first: Envelope, second: Envelope) -> bool:
    return first.follows(second) and not (first.has_speech_beside(second) or second.has_speech_beside(first))


def sole_talker(powers: Array) -> int | None:
    """The clearest channel, or None if they have different talkers. `powers` is (channels, frames)."""
    envelopes = dict(enumerate(map(Envelope, powers))) if powers.size else {}
    live = {channel: own for channel, own in envelopes.items() if own.contrast > LIVE_DB}
    loudest = max((own.peak for own in live.values()), default=0)
    live = {channel: own for channel, own in live.items() if own.peak > loudest - DEAD_DB}
    clearest = max(live, key=lambda channel: live[channel].contrast, default=0)
    others = (own for channel, own in live.items() if channel != clearest)
    return clearest if all(_one_talker(live[clearest], own) for own in others) else None
