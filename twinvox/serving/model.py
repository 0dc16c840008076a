"""A trained model: from audio to embeddings to likelihood ratios, by the recipe's own functions."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import soxr

from twinvox.arrays import Array
from twinvox.data.embeddings import Embeddings
from twinvox.data.speech import NarrowbandError, stretch
from twinvox.errors import InputError
from twinvox.evaluation.rates import Rates
from twinvox.features.bandwidth import WIDE_RATE, is_narrowband
from twinvox.features.frontend import AudioSignal, FrontEnd, Reader, Signal
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.io.audio import Recording
from twinvox.io.vectors import as_vector
from twinvox.ivector.alignment import Aligner
from twinvox.ivector.stats import batches
from twinvox.ivector.supervector import supervector
from twinvox.ivector.total_variability import Extractor
from twinvox.ivector.ubm import Ubm
from twinvox.serving import model_folder
from twinvox.serving.verdict import Rule, Verdict, judge
from twinvox.systems.best.scoring import Scorer, restored

MIN_SPEECH_SECONDS = 1.0
BANDWIDTH_SECONDS = 60


class NoSpeechError(InputError):
    """Silence, noise, tones, or too little speech."""


@dataclass(frozen=True)
class Embedding:
    vector: Array
    seconds: float  # of speech; NaN if unknown
    supervector: Array | None = None


def stack(embeddings: Sequence[Embedding], models: Array | None = None) -> Embeddings:
    vectors, seconds = (np.array([getattr(e, name) for e in embeddings]) for name in ("vector", "seconds"))
    supervectors = None if embeddings[0].supervector is None else np.array([e.supervector for e in embeddings])
    return Embeddings(vectors, seconds, supervectors, models)


class Model:
    def __init__(self, folder: Path) -> None:
        self.folder, self.description = folder, model_folder.read_description(folder)
        self.backend = model_folder.read_part(folder, "backend")
        self.rates = restored(Rates, self.backend)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.backend)

    @cached_property
    def front_end(self) -> FrontEnd:
        if self.description["input"] != "audio":
            raise InputError(f"{self.folder} was trained on ready {self.description['input']}, and cannot take audio.")
        return FrontEnd.from_settings(self.description["frontend"])

    @cached_property
    def _ubm(self) -> Ubm:
        return Ubm(**model_folder.read_part(self.folder, "ubm"))

    @cached_property
    def _align(self) -> Aligner:
        return Aligner(self._ubm, self.description["min_post"])

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(gaussians=len(self._ubm.weights), **model_folder.read_part(self.folder, "extractor"))

    def embed_signal(self, signal: Signal, name: object, least_seconds: float = MIN_SPEECH_SECONDS) -> Embedding:
        features = self.front_end.features(signal)
        if (seconds := len(features) / FRAMES_PER_SECOND) < least_seconds:
            found = f"only {seconds:.2f} s of speech" if seconds else "no speech, only silence, noise or tones"
            raise NoSpeechError(f"{name}: {found}. At least {least_seconds:g} s of speech is needed.")
        aligned = features, self._align(features)
        stats = next(batches(self._ubm, [[aligned]], size=1))
        return Embedding(self._extractor.extract(stats)[0], seconds, supervector(stats, 0).ravel())

    def _embed_part(self, part: tuple[Reader, int], name: object) -> Embedding:
        embedding, (read, length) = self.embed_signal(AudioSignal(self.front_end.mfcc, [part]), name), part
        wide = self.front_end.mfcc.sample_rate == WIDE_RATE
        if wide and is_narrowband(read(slice(0, min(length, BANDWIDTH_SECONDS * WIDE_RATE)))):
            raise NarrowbandError(name, WIDE_RATE)
        return embedding

    def embed(self, path: str | os.PathLike[str], channel: int | None = None) -> Embedding:
        """An audio file. `channel` counts from 0, and is needed only if the channels differ."""
        return self._embed_part(stretch(Recording(Path(path), self.front_end.mfcc.sample_rate), channel), path)

    def embed_samples(self, samples: Array, rate: int) -> Embedding:
        """One channel of floats scaled to ±1."""
        own_rate, samples = self.front_end.mfcc.sample_rate, np.asarray(samples)
        if samples.ndim != 1 or samples.dtype.kind != "f" or not np.isfinite(samples).all():
            raise InputError("the samples must be one channel of finite floats, scaled to ±1.")
        if rate < own_rate:
            raise NarrowbandError("the samples", own_rate)
        samples = samples.astype(np.float32)
        samples = samples if rate == own_rate else soxr.resample(samples, rate, own_rate)
        return self._embed_part((samples.__getitem__, len(samples)), "the samples")

    def embed_vector(self, vector: Array, seconds: float = float("nan"), name: object = "the vector") -> Embedding:
        """For a model trained with --vectors: an embedding from the same extractor."""
        if self.description["input"] != "vectors":
            raise InputError(f"{self.folder} takes {self.description['input']}, not ready vectors.")
        try:
            return Embedding(as_vector(vector, self.description["dimensions"]), seconds)
        except ValueError as error:
            raise InputError(f"{name} {error}.") from None

    def score(self, enrolment: Embedding | Sequence[Embedding], test: Embedding) -> float:
        """The natural log of the likelihood ratio: same speaker, against different speakers."""
        own = [enrolment] if isinstance(enrolment, Embedding) else enrolment
        return float(self.scorer(stack(own, np.zeros(len(own), int)), stack([test]))[0, 0])

    def verify(self, enrolment: Embedding | Sequence[Embedding], test: Embedding, rule: Rule | None = None) -> Verdict:
        seconds = enrolment.seconds if isinstance(enrolment, Embedding) else sum(e.seconds for e in enrolment)
        return judge(self.score(enrolment, test), seconds, test.seconds, self.rates, rule or Rule())


def load(folder: str | os.PathLike[str]) -> Model:
    return Model(Path(folder))
