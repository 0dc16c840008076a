"""From the utterances of a data directory to the signal that the front end analyses."""

import functools
from pathlib import Path

import numpy as np

from twinvox.arrays import Array
from twinvox.errors import InputError
from twinvox.features.bandwidth import NARROW_RATE
from twinvox.features.frontend import Reader
from twinvox.io import ark
from twinvox.io.audio import Recording
from twinvox.io.datadir import Utterance
from twinvox.io.sources import Source, source_of

OVERSHOOT_SECONDS = 0.5  # Kaldi clips a segment that runs this far past the end
TRAIN_FOR_TELEPHONE = "./run.sh --corpus libri --sample-rate 8000 --exp exp/telephone"
VAD_SLACK_FRAMES = 3  # Kaldi gives two frames more with --snip-edges=false


class NarrowbandError(InputError):
    code = "narrowband"

    def __init__(self, name: object, rate: int) -> None:
        mend = "Use audio sampled at 8000 Hz or more."
        if rate > NARROW_RATE:
            mend = f"It is telephone audio. Train for that band, on your own lists or with: {TRAIN_FOR_TELEPHONE}"
        super().__init__(f"{name}: its bandwidth is too narrow for a {rate} Hz model. {mend}")


def segment_bounds(utterance: Utterance, seconds: float) -> tuple[float, float]:
    """Within a recording of this length. An empty file is no speech, whatever its segments say."""
    end = seconds if utterance.end is None else utterance.end
    if seconds and (end > seconds + OVERSHOOT_SECONDS or utterance.start >= seconds):
        raise InputError(
            f"utterance '{utterance.id}' ({utterance.start:g} to {end:g} s) runs past the end of {utterance.entry}, "
            f"which lasts {seconds:.2f} s. Mend its segment, or copy the file again."
        )
    return min(utterance.start, seconds), min(end, seconds)


def decode(source: Source, rate: int, least_rate: int | None = None) -> Recording:
    """At `rate`. Audio is upsampled only if `least_rate` allows it."""
    recording = Recording(source, rate)
    if recording.length and recording.original_rate < (least_rate or rate):
        raise NarrowbandError(source, least_rate or rate)
    return recording


def stretch(
    recording: Recording, channel: int | None, start: float = 0, end: float | None = None
) -> tuple[Reader, int]:
    """A reader of these seconds of a recording, and their number of samples."""
    picked, first = recording.pick_channel(channel), round(start * recording.rate)
    stop = recording.length if end is None else min(recording.length, round(end * recording.rate))
    return lambda span: recording.read(picked, slice(first + span.start, first + span.stop)), max(0, stop - first)


def mixed(recording: Recording) -> tuple[Reader, int]:
    """The mean of all its channels."""
    channels = range(recording.channels)
    return lambda span: np.mean([recording.read(channel, span) for channel in channels], axis=0), recording.length


class SignalReader:
    """Keeps the last few recordings, so that all their segments and channels come from one decoding."""

    def __init__(self, rate: int, least_rate: int | None = None) -> None:
        self._decode = functools.lru_cache(maxsize=2)(lambda source: decode(source, rate, least_rate))

    def part(self, utterance: Utterance) -> tuple[Reader, int]:
        recording = self._decode(source_of(utterance.entry, Path(utterance.folder)))
        return stretch(recording, utterance.channel, *segment_bounds(utterance, recording.length / recording.rate))


def _finite(utterance: Utterance, location: str) -> Array:
    values = ark.read(location, Path(utterance.folder))
    if not np.isfinite(values).all():
        raise InputError(f"utterance '{utterance.id}': {location} holds NaN or infinity. Compute it again.")
    return values


def ready_cepstra(utterance: Utterance, dimensions: int | None = None) -> Array:
    cepstra = _finite(utterance, utterance.entry)
    if cepstra.ndim != 2 or cepstra.shape[1] < 8 or dimensions not in (None, cepstra.shape[1]):
        raise InputError(
            f"utterance '{utterance.id}': its features have the shape {cepstra.shape}, "
            f"not (frames, {dimensions or '8 or more'}). Compute all features with the same settings."
        )
    return cepstra


def given_speech(utterance: Utterance, frames: int) -> Array:
    decisions = _finite(utterance, utterance.vad).ravel() > 0.5
    if abs(len(decisions) - frames) > VAD_SLACK_FRAMES:
        raise InputError(
            f"utterance '{utterance.id}' has {frames} frames but {len(decisions)} VAD decisions. "
            "Compute them every 10 ms, or drop --vad."
        )
    return np.pad(decisions, (0, VAD_SLACK_FRAMES))[:frames]
