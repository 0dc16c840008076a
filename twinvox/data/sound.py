"""Open a stretch: its audio, or else the cepstra that another program made of it. Cuts are spans of its frames."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

import numpy as np

from twinvox.arrays import Array
from twinvox.data.cuts import TILE_SECONDS
from twinvox.data.speech import NarrowbandError, SignalReader, given_speech, ready_cepstra
from twinvox.data.stretches import Stretch
from twinvox.errors import InputError
from twinvox.features.frontend import AudioSignal, Reader, ReadySignal, Signal
from twinvox.features.mfcc import FRAMES_PER_SECOND, Mfcc, count_frames
from twinvox.io.audio import ChannelError
from twinvox.io.datadir import Utterance

AUDIO_PER_CUT = 3  # once a side has this many times the audio that its cuts need, the rest is not decoded


@dataclass(frozen=True)
class Audio:
    parts: Sequence[tuple[Reader, int]]  # each a reader of samples, and their number
    rate: int
    given_speech: Array | None = None  # decisions from --vad

    @property
    def frames(self) -> int:
        return sum(count_frames(samples, self.rate) for _, samples in self.parts)

    def signal(self, mfcc: Mfcc) -> Signal:
        return AudioSignal(mfcc, self.parts)

    def start(self, seconds: int) -> "Audio":
        """Its first seconds."""
        starts = accumulate((samples for _, samples in self.parts), initial=0)
        left = (seconds * self.rate - start for start in starts)
        parts = [
            (read, min(samples, most)) for (read, samples), most in zip(self.parts, left, strict=False) if most > 0
        ]
        cut = Audio(parts, self.rate)
        return cut if self.given_speech is None else replace(cut, given_speech=self.given_speech[: cut.frames])


@dataclass(frozen=True)
class Cepstra:
    values: Array
    given_speech: Array | None = None

    @property
    def frames(self) -> int:
        return len(self.values)

    def signal(self, mfcc: Mfcc) -> Signal:
        return ReadySignal(self.values)


Sound = Audio | Cepstra


@dataclass
class LeftOut:
    """Training utterances that could not be used, each with its reason."""

    corrupt: list[tuple[str, str]] = field(default_factory=list)
    narrow: list[tuple[str, str]] = field(default_factory=list)


class SoundReader(ABC):
    def __init__(self, mfcc: Mfcc) -> None:
        self._mfcc, self.left_out = mfcc, LeftOut()

    @abstractmethod
    def open(self, stretch: Stretch) -> Sound: ...


def _frames_wanted(stretch: Stretch) -> float:
    return AUDIO_PER_CUT * stretch.plan.max_cuts * TILE_SECONDS * FRAMES_PER_SECOND if stretch.plan else np.inf


def _joined_decisions(lengths: Sequence[tuple[Utterance, int]]) -> Array | None:
    decisions = [given_speech(utterance, frames) for utterance, frames in lengths if utterance.vad]
    return np.concatenate(decisions) if decisions else None


class AudioReader(SoundReader):
    def __init__(self, mfcc: Mfcc, least_rate: int | None = None) -> None:
        super().__init__(mfcc)
        self._recordings = SignalReader(mfcc.sample_rate, least_rate)

    def open(self, stretch: Stretch) -> Audio:
        parts, lengths, frames = [], [], 0
        for utterance in stretch.parts:
            if part := self._decode(utterance, can_spare=stretch.plan is not None):
                parts.append(part)
                lengths.append((utterance, self._mfcc.count_frames(part[1])))
                frames += lengths[-1][1]
            if frames > _frames_wanted(stretch):
                break
        return Audio(parts, self._mfcc.sample_rate, _joined_decisions(lengths))

    def _decode(self, utterance: Utterance, can_spare: bool) -> tuple[Reader, int] | None:
        """Only training can spare an utterance."""
        try:
            return self._recordings.part(utterance)
        except InputError as error:
            if not can_spare or isinstance(error, ChannelError):
                raise InputError(f"in '{utterance.id}': {error}") from None
            reasons = self.left_out.narrow if isinstance(error, NarrowbandError) else self.left_out.corrupt
            reasons.append((utterance.id, str(error)))
            return None


class CepstraReader(SoundReader):
    def open(self, stretch: Stretch) -> Cepstra:
        parts, lengths, frames = [], [], 0
        for utterance in stretch.parts:
            parts.append(ready_cepstra(utterance, self._mfcc.num_ceps))
            lengths.append((utterance, len(parts[-1])))
            frames += len(parts[-1])
            if frames > _frames_wanted(stretch):
                break
        return Cepstra(np.vstack(parts), _joined_decisions(lengths))


READERS: dict[str, type[SoundReader]] = {"audio": AudioReader, "features": CepstraReader}
