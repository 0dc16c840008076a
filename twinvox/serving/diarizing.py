"""From one recording to its speakers' turns, and to the voice of any one of them."""

from dataclasses import dataclass, replace

import numpy as np

from twinvox import limits
from twinvox.arrays import Array
from twinvox.data.cuts import Span
from twinvox.data.embeddings import Embedding, Talker
from twinvox.data.sound import Audio
from twinvox.diarization.clustering import MERGING, cluster, is_blend
from twinvox.diarization.hearing import Hearing, hear
from twinvox.diarization.named_turns import anonymous
from twinvox.diarization.timeline import Timeline, lay_out
from twinvox.diarization.windows import Space, Windows, embed_windows
from twinvox.errors import InputError
from twinvox.features.frontend import AudioSignal
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.features.pauses import runs
from twinvox.serving.listening import Listener, Part
from twinvox.threads import quiet_blas


def check_count(speakers: object) -> None:
    if speakers is not None and not (isinstance(speakers, int | np.integer) and 1 <= speakers <= limits.SPEAKERS):
        raise InputError(f"a number of speakers is a whole one from 1 to {limits.SPEAKERS}, not {speakers!r}.")


def _excerpt(part: Part, samples: slice) -> Part:
    def read(span: slice) -> Array:
        return part[0](slice(samples.start + span.start, samples.start + span.stop))

    return read, samples.stop - samples.start


@dataclass(frozen=True)
class Diarizer:
    listener: Listener
    space: Space

    def _hear(self, part: Part) -> Hearing:
        front_end, rate = self.listener.extractor.front_end, self.listener.extractor.sample_rate
        hearing = hear(front_end, AudioSignal(front_end.mfcc, [part]))
        speech = self.listener.detector.speech(*part, rate, hearing.speech)
        return replace(hearing, speech=speech & ~front_end.prompt_frames(hearing.cepstra))

    def windows(self, part: Part, name: object) -> tuple[Hearing, Windows]:
        extractor = self.listener.extractor
        with quiet_blas:
            hearing = self._hear(part)
            windows = embed_windows(extractor, self.space, Audio([part], extractor.sample_rate, hearing.speech))
        if len(windows):
            self.listener.check_band(part, name)
        return hearing, windows

    def _cluster(self, windows: Windows, speakers: int | None = None) -> Array:
        return cluster(windows, MERGING[self.listener.extractor.kind], speakers)

    def timeline(self, part: Part, name: object, speakers: int | None = None) -> Timeline:
        check_count(speakers)
        hearing, windows = self.windows(part, name)
        with quiet_blas:
            return lay_out(hearing, windows, self._cluster(windows, speakers))

    def talkers(self, part: Part, name: object) -> tuple[Talker, ...]:
        """None at all, unless it is a blend of several."""
        hearing, windows = self.windows(part, name)
        if not is_blend(windows, labels := self._cluster(windows)):
            return ()
        timeline = lay_out(hearing, windows, labels)
        held = [np.flatnonzero(timeline.owners == speaker) for speaker in range(timeline.speakers)]
        found = tuple(Talker(own[0] / FRAMES_PER_SECOND, len(own) / FRAMES_PER_SECOND) for own in held)
        return found if len(found) > 1 else ()

    def voice(self, part: Part, timeline: Timeline, speaker: int, name: object, seconds: float = np.inf) -> Embedding:
        """From what is surely that speaker's alone, up to about so many seconds of it."""
        spans: list[Span] = runs(timeline.sure & (timeline.owners == speaker)).tolist()
        starts = np.cumsum([0, *(stop - first for first, stop in spans)]) / FRAMES_PER_SECOND
        mfcc = self.listener.extractor.front_end.mfcc
        parts = [
            _excerpt(part, mfcc.sample_span(*span))
            for span, start in zip(spans, starts, strict=False)
            if start < seconds
        ]
        return self.listener.embed_speech(Audio(parts, mfcc.sample_rate), f"{name}, {anonymous(speaker)}")

    def pick(self, part: Part, speaker: int, name: object) -> Embedding:
        """`speaker` counts from 1. The only one of a recording is all of it, as if none had been picked."""
        check_count(speaker)
        timeline = self.timeline(part, name)
        if speaker > max(timeline.speakers, 1):
            raise InputError(f"{name} has no speaker {speaker}: {timeline.speakers} found. twinvox diarize shows them.")
        if timeline.speakers < 2:
            return self.listener.embed(part, name)
        return self.listener.marked(self.voice(part, timeline, speaker - 1, name), part)
