"""A trained model: one extractor and one calibrated scorer, from audio to embeddings to a verdict."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from twinvox.arrays import Array
from twinvox.backend.scorers.calibrated import Calibrated
from twinvox.data.embeddings import Embedding, Embeddings
from twinvox.data.sound import Audio
from twinvox.data.speech import NarrowbandError, decode, stretch
from twinvox.errors import InputError
from twinvox.evaluation.rates import Rates
from twinvox.extractors.given import GivenVectors
from twinvox.extractors.interface import MIN_SPEECH_SECONDS, Extractor, SoundExtractor
from twinvox.features.bandwidth import WIDE_RATE, is_narrowband
from twinvox.features.frontend import Reader
from twinvox.serving.verdict import Rule, Verdict, judge

BANDWIDTH_SECONDS = 60


class NoSpeechError(InputError):
    """Silence, noise, tones, or too little speech."""


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    folder: Path
    system: str
    extractor: Extractor
    embedding_id: str  # the extractor's identity when it was trained; stores are tied to it
    centre: Array  # of the training vectors
    scorer: Calibrated
    rates: Rates

    @property
    def _listener(self) -> SoundExtractor:
        if not (isinstance(self.extractor, SoundExtractor) and self.extractor.takes == "audio"):
            raise InputError(f"{self.folder} was trained on ready {self.extractor.takes}, and cannot take audio.")
        return self.extractor

    def _embed_whole(self, part: tuple[Reader, int], name: object) -> Embedding:
        audio, (read, length) = Audio([part], self._listener.sample_rate), part
        (embedding,) = self._listener.embed(audio, [(0, audio.frames)])
        if not embedding or embedding.seconds < MIN_SPEECH_SECONDS:
            found = f"only {embedding.seconds:.2f} s of speech" if embedding else "no speech, or next to none"
            raise NoSpeechError(
                f"{name}: {found}. At least {MIN_SPEECH_SECONDS:g} s is needed; silence, noise and tones do not count."
            )
        needs_wide_band = self._listener.least_rate == WIDE_RATE
        if needs_wide_band and is_narrowband(read(slice(0, min(length, BANDWIDTH_SECONDS * WIDE_RATE)))):
            raise NarrowbandError(name, WIDE_RATE)
        return embedding

    def embed(self, path: str | os.PathLike[str], channel: int | None = None) -> Embedding:
        """An audio file. `channel` counts from 0, and is needed only if the channels differ."""
        recording = decode(Path(path), self._listener.sample_rate, self._listener.least_rate)
        return self._embed_whole(stretch(recording, channel), path)

    def embed_samples(self, samples: Array, rate: int) -> Embedding:
        """One channel of floats scaled to ±1."""
        own_rate, samples = self._listener.sample_rate, np.asarray(samples)
        if samples.ndim != 1 or samples.dtype.kind != "f" or not np.isfinite(samples).all():
            raise InputError("the samples must be one channel of finite floats, scaled to ±1.")
        if rate < self._listener.least_rate:
            raise NarrowbandError("the samples", self._listener.least_rate)
        samples = samples.astype(np.float32)
        samples = samples if rate == own_rate else soxr.resample(samples, rate, own_rate)
        return self._embed_whole((samples.__getitem__, len(samples)), "the samples")

    def embed_vector(self, vector: Array, seconds: float = float("nan"), name: object = "the vector") -> Embedding:
        """For a model trained with --vectors: an embedding from the same extractor."""
        if not isinstance(self.extractor, GivenVectors):
            raise InputError(f"{self.folder} takes {self.extractor.takes}, not ready vectors.")
        return self.extractor.embed_vector(vector, seconds, name)

    def score_each(self, enrolments: Sequence[Sequence[Embedding]], test: Embedding) -> Array:
        """The log ratio for each of several speakers."""
        owners = np.repeat(np.arange(len(enrolments)), [len(own) for own in enrolments])
        enrol = Embeddings.stack([embedding for own in enrolments for embedding in own], owners)
        return self.scorer.compare(enrol, Embeddings.stack([test]))[:, 0]

    def score(self, enrolment: Embedding | Sequence[Embedding], test: Embedding) -> float:
        """The natural log of the likelihood ratio: same speaker, against different speakers."""
        return float(self.score_each([_as_list(enrolment)], test)[0])

    def judge(self, llr: float, enrolment: Sequence[Embedding], test: Embedding, rule: Rule, among: int = 1) -> Verdict:
        seconds = sum(embedding.seconds for embedding in enrolment)
        return judge(llr, seconds, test.seconds, self.rates, rule, among, self.system)

    def verify(self, enrolment: Embedding | Sequence[Embedding], test: Embedding, rule: Rule | None = None) -> Verdict:
        return self.judge(self.score(enrolment, test), _as_list(enrolment), test, rule or Rule())


def _as_list(enrolment: Embedding | Sequence[Embedding]) -> Sequence[Embedding]:
    return [enrolment] if isinstance(enrolment, Embedding) else enrolment
