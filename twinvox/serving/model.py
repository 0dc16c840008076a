"""A trained model: one extractor and one calibrated scorer, from audio to embeddings to a verdict."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Literal

import numpy as np
import soxr

from twinvox.arrays import Array
from twinvox.backend.caution import Caution, unknown_place_lift
from twinvox.backend.scorers.calibrated import Calibrated
from twinvox.backend.scorers.localised import Localised
from twinvox.backend.strangers import Strangers
from twinvox.backend.transforms import Transform
from twinvox.data.embeddings import Embedding, Embeddings
from twinvox.data.speech import NarrowbandError, decode, mixed, stretch
from twinvox.diarization.named_turns import Diarization
from twinvox.diarization.windows import plda_space
from twinvox.errors import InputError, describe
from twinvox.evaluation.rates import Rates
from twinvox.extractors.given import GivenVectors
from twinvox.extractors.interface import Extractor, SoundExtractor
from twinvox.extractors.ivector import IvectorExtractor
from twinvox.io.sources import Stream
from twinvox.serving.blends import WHOLE, check_one_speaker
from twinvox.serving.detector import BY_SIGNAL, Detector
from twinvox.serving.diarizing import Diarizer
from twinvox.serving.listening import Listener, Part
from twinvox.serving.verdict import Finding, Rule, Verdict, judge

File = str | os.PathLike[str] | bytes | IO[bytes]
Pick = int | Literal["all"] | None  # among the speakers of a recording
Enrolment = Embedding | Sequence[Embedding]


class BadAudioError(InputError):
    code = "bad_audio"


class FileError(InputError):
    code = "file"


def source_of(file: File) -> Path | Stream:
    if isinstance(file, str | os.PathLike):
        return Path(file)
    if isinstance(file, bytes | bytearray | memoryview):
        return Stream("the bytes", io.BytesIO(file))
    if isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
        raise BadAudioError("audio is a path, bytes, or a file opened with 'rb'. For an array, use embed_samples.")
    return Stream(name if isinstance(name := getattr(file, "name", None), str) else "the file object", file)


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    folder: Path
    system: str
    extractor: Extractor
    embedding_id: str  # the extractor's identity when it was trained; stores are tied to it
    centre: Array  # of the training vectors
    scorer: Calibrated
    rates: Rates
    caution: Caution | None = None
    detector: Detector = BY_SIGNAL

    @property
    def is_adapted(self) -> bool:
        """To its place of use, by `adapt` or by `calibrate`."""
        return isinstance(self.scorer.scorer, Localised) or self.scorer.calibration.is_rescaled

    def check_takes_audio(self) -> None:
        if self.extractor.takes != "audio":
            raise InputError(f"{self.folder} was trained on ready {self.extractor.takes}, and cannot take audio.")

    @property
    def listener(self) -> Listener:
        self.check_takes_audio()
        assert isinstance(self.extractor, SoundExtractor)
        return Listener(self.extractor, self.detector)

    @cached_property
    def diarizer(self) -> Diarizer:
        """A network's vectors are best left as they are. I-vectors gain from what PLDA has learnt."""
        by_plda = plda_space(self.scorer) if isinstance(self.extractor, IvectorExtractor) else None
        return Diarizer(self.listener, by_plda or Transform(self.centre))

    def open_audio(self, source: Path | Stream, channel: int | None = None, mix: bool = False) -> Part:
        """With `mix`, channels that have different talkers are heard together, unless one is named."""
        extractor = self.listener.extractor
        try:
            recording = decode(source, extractor.sample_rate, extractor.least_rate)
            return (
                mixed(recording)
                if mix and channel is None and recording.talker is None
                else stretch(recording, channel)
            )
        except NarrowbandError:
            raise
        except InputError as error:
            raise BadAudioError(str(error)) from None

    def _part_of(self, samples: Array, rate: int) -> Part:
        extractor, samples = self.listener.extractor, np.asarray(samples)
        if samples.ndim != 1 or samples.dtype.kind != "f" or not np.isfinite(samples).all():
            raise BadAudioError("the samples must be one channel of finite floats, scaled to ±1.")
        if rate < extractor.least_rate:
            raise NarrowbandError("the samples", extractor.least_rate)
        samples = samples.astype(np.float32)
        samples = samples if rate == extractor.sample_rate else soxr.resample(samples, rate, extractor.sample_rate)
        return samples.__getitem__, len(samples)

    def _embed(self, part: Part, name: object, speaker: Pick) -> Embedding:
        if speaker is None:
            return replace(self.listener.embed(part, name), talkers=self.diarizer.talkers(part, name))
        return self.listener.embed(part, name) if speaker == WHOLE else self.diarizer.pick(part, speaker, name)

    def embed(self, path: File, channel: int | None = None, speaker: Pick = None) -> Embedding:
        """An audio file: its path, its bytes, or the open file. `channel`, from 0, is needed only for a call.

        `speaker` picks one of several, by the number that `diarize` gives. "all" takes it for one person's, unchecked.
        """
        source = source_of(path)
        return self._embed(self.open_audio(source, channel, mix=speaker not in (None, WHOLE)), source, speaker)

    def embed_each(
        self, paths: Iterable[File], channel: int | None = None, speaker: Pick = None
    ) -> Iterator[Embedding | InputError]:
        """A file that gives no embedding gives its error, and the others go on."""
        for path in paths:
            try:
                yield self.embed(path, channel, speaker)
            except (InputError, OSError) as error:
                yield error if isinstance(error, InputError) else FileError(describe(error))

    def embed_samples(self, samples: Array, rate: int, speaker: Pick = None) -> Embedding:
        """One channel of floats scaled to ±1."""
        return self._embed(self._part_of(samples, rate), "the samples", speaker)

    def diarize(self, path: File, speakers: int | None = None, channel: int | None = None) -> Diarization:
        """Who spoke when. It finds the number of `speakers`, unless that is given."""
        source = source_of(path)
        return Diarization.of(
            self.diarizer.timeline(self.open_audio(source, channel, mix=True), source, speakers), channel
        )

    def diarize_samples(self, samples: Array, rate: int, speakers: int | None = None) -> Diarization:
        return Diarization.of(self.diarizer.timeline(self._part_of(samples, rate), "the samples", speakers))

    def embed_vector(self, vector: Array, seconds: float = float("nan"), name: object = "the vector") -> Embedding:
        """For a model trained with --vectors: an embedding from the same extractor."""
        if not isinstance(self.extractor, GivenVectors):
            raise InputError(f"{self.folder} takes {self.extractor.takes}, not ready vectors.")
        return self.extractor.embed_vector(vector, seconds, name)

    def score_each(self, enrolments: Sequence[Sequence[Embedding]], test: Embedding) -> Array:
        """The log ratio for each of several speakers."""
        return self.scorer.compare(Embeddings.of_models(enrolments), Embeddings.stack([test]))[:, 0]

    def score(self, enrolment: Enrolment, test: Embedding) -> float:
        """The natural log of the likelihood ratio: same speaker, against different speakers."""
        return float(self.score_each([as_list(enrolment)], test)[0])

    def strangers(self, enrol_seconds: float, test_seconds: float) -> Strangers:
        return Strangers(self.rates, self.scorer.calibration, (enrol_seconds, test_seconds))

    def finding(self, enrolment: Sequence[Embedding], test: Embedding) -> Finding:
        """With no voices but these two."""
        llr, seconds = self.score(enrolment, test), (sum(own.seconds for own in enrolment), test.seconds)
        if self.is_adapted:
            return Finding(llr, *seconds, "adapted", self.rates, self.system)
        sides, calibration = (Embeddings.of_models([enrolment]), Embeddings.stack([test])), self.scorer.calibration
        deviations = unknown_place_lift(self.caution, self.extractor.place_lifts, *sides).item()
        lift = deviations * self.strangers(*seconds).deviation

        def anywhere(threshold: float) -> float:
            return calibration.lifted(threshold, lift, *seconds)

        return Finding(llr, *seconds, "none", self.rates, self.system, anywhere)

    def verify(self, enrolment: Enrolment, test: Embedding, rule: Rule | None = None) -> Verdict:
        for embedding in as_list(enrolment):
            check_one_speaker(embedding, "the enrolment")
        check_one_speaker(test, "the test")
        return judge(self.finding(as_list(enrolment), test), rule or Rule())


def as_list(enrolment: Enrolment) -> Sequence[Embedding]:
    return [enrolment] if isinstance(enrolment, Embedding) else enrolment
