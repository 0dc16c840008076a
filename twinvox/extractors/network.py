"""A pretrained network. It hears a span in windows of 10 s, and the span's vector is their mean."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Generic, Self

import numpy as np
import soxr

from twinvox.arrays import Array
from twinvox.backend.caution import PlaceLifts
from twinvox.data.cuts import Span, tiles
from twinvox.data.embeddings import Embedding
from twinvox.data.sound import Audio, AudioReader, Sound, SoundReader
from twinvox.extractors.interface import Name, SavedExtractor, SoundExtractor
from twinvox.features import fbank
from twinvox.features.bandwidth import NARROW_RATE, is_mirrored
from twinvox.features.denoise import SILENT_DB
from twinvox.features.frontend import MIN_SPEECH_FRAMES, NOISE_BLOCK_FRAMES, AudioSignal, FrontEnd
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.features.pauses import even_runs, runs, with_short_pauses
from twinvox.network.description import Description
from twinvox.network.families import FAMILIES
from twinvox.network.inference import Inference
from twinvox.progress import progress_bar
from twinvox.workflow.digests import arrays_digest, digest_of
from twinvox.workflow.processes import usable_cores

FILE = "network.onnx"
VAD_BLOCK_FRAMES = 30_000  # a longer span is searched for speech in parts, which bounds memory
SHOWN_WINDOWS = 60  # a span of this many shows its progress


@dataclass(frozen=True)
class Hearing:
    """One entry a frame."""

    speech: Array
    heard: Array  # what the network is given: the speech and its short pauses


@dataclass
class _Mean(Generic[Name]):
    """Of one span's windows, each weighted by its frames of speech, as their vectors come in."""

    name: Name
    frames: int
    windows_left: int
    vector: Array | float = 0.0

    def add(self, vector: Array, frames: int) -> None:
        self.vector, self.windows_left = self.vector + vector * (frames / self.frames), self.windows_left - 1


@dataclass(frozen=True, repr=False)
class NetworkExtractor(SoundExtractor):
    kind = "network"
    place_lifts = PlaceLifts(unforeseen=1.7, harsh=3.5)
    takes = "audio"

    onnx: bytes
    description: Description
    front_end: FrontEnd  # finds the speech. At 8 kHz, all audio is brought down to the telephone's band first
    precision: str | None = None  # see Inference
    threads: int = field(default_factory=usable_cores)

    @property
    def dimensions(self) -> int:
        return self.description.dimensions

    @property
    def least_rate(self) -> int:
        return NARROW_RATE

    @cached_property
    def _inference(self) -> Inference:
        return Inference(self.onnx, self.description, self.precision, self.threads)

    def for_jobs(self) -> Self:
        """The runner gives each job one core."""
        return replace(self, threads=1)

    def reader(self) -> SoundReader:
        return AudioReader(self.front_end.mfcc, self.least_rate)

    def _signal(self, sound: Sound) -> AudioSignal:
        assert isinstance(sound, Audio)
        return AudioSignal(self.front_end.mfcc, sound.parts)

    def _listen(self, signal: AudioSignal, span: Span, given: Array | None) -> Hearing:
        speech, usable = np.zeros((2, span[1] - span[0]), bool)
        for first, stop in even_runs(*span, VAD_BLOCK_FRAMES):
            (cepstra, cues), block = signal.analyse(first, stop), slice(first - span[0], stop - span[0])
            speech[block] = self.front_end.speech(cepstra, cues) if given is None else given[first:stop]
            # The log energies of digital silence would swamp a window's mean.
            usable[block] = (cues[:, 0] > SILENT_DB) & ~self.front_end.prompt_frames(cepstra)
        return Hearing(speech & usable, with_short_pauses(speech & usable) & usable)

    def speech(self, sound: Sound) -> Array:
        return self._listen(self._signal(sound), (0, sound.frames), sound.given_speech).speech

    def heard(self, sound: Sound) -> Array:
        """Cuts that are measured in these frames reach the network at exactly their length."""
        return self._listen(self._signal(sound), (0, sound.frames), sound.given_speech).heard

    def _has_an_image(self, signal: AudioSignal, first: int, stop: int) -> bool:
        """The network would take the image that crude upsampling leaves for a trait of the voice."""
        return self.sample_rate == fbank.RATE and is_mirrored(
            signal.spectra(first, min(stop, first + NOISE_BLOCK_FRAMES))[0]
        )

    def _features(self, signal: AudioSignal, spans: Array) -> Array:
        """Of these runs of frames, joined, with each bin's mean removed."""
        pieces = [samples for first, stop in spans for samples in signal.samples(first, stop)]
        rate = self.sample_rate
        if self._has_an_image(signal, spans[0, 0], spans[-1, 1]):
            pieces, rate = [soxr.resample(samples, rate, NARROW_RATE) for samples in pieces], NARROW_RATE
        if rate != fbank.RATE:
            pieces = [soxr.resample(samples, rate, fbank.RATE) for samples in pieces]
        features = np.concatenate([FAMILIES[self.description.family].fbank(samples) for samples in pieces])
        return features - features.mean(axis=0)

    def windows(self, sound: Sound, spans: Mapping[Name, Span]) -> Iterator[tuple[tuple[_Mean[Name], int], Array]]:
        """Each window's features, under the mean that it goes into and its frames of speech."""
        signal = self._signal(sound)
        for name, span in spans.items():
            hearing = self._listen(signal, span, sound.given_speech)
            if (frames := int(hearing.speech.sum())) >= MIN_SPEECH_FRAMES:
                windows = tiles(hearing.heard, most=len(hearing.heard))
                mean = _Mean(name, frames, len(windows))
                with progress_bar("listening", len(windows), disable=len(windows) < SHOWN_WINDOWS) as bar:
                    for first, stop in windows:
                        features = self._features(signal, span[0] + first + runs(hearing.heard[first:stop]))
                        yield (mean, int(hearing.speech[first:stop].sum())), features
                        bar.update()

    def embed_all(self, requests: Iterable[tuple[Sound, Mapping[Name, Span]]]) -> Iterator[tuple[Name, Embedding]]:
        windows = (window for sound, spans in requests for window in self.windows(sound, spans))
        for (mean, frames), vector in self._inference(windows):
            mean.add(vector, frames)
            if not mean.windows_left:
                yield mean.name, Embedding(np.asarray(mean.vector), mean.frames / FRAMES_PER_SECOND)

    @cached_property
    def identity(self) -> str:
        """Nothing here is trained, so the models of any experiments with one network and band share their stores."""
        return digest_of(
            [arrays_digest([np.frombuffer(self.onnx, np.uint8)]), self.description.family, self.sample_rate]
        )

    def save(self) -> SavedExtractor:
        settings = {"input": self.takes, "frontend": self.front_end.settings, "precision": self.precision}
        return SavedExtractor(settings | {"network": asdict(self.description)}, files={FILE: self.onnx})

    @classmethod
    def load(cls, saved: SavedExtractor) -> Self:
        settings = saved.settings
        front_end = FrontEnd.from_settings(settings["frontend"])
        return cls(saved.files[FILE], Description(**settings["network"]), front_end, settings["precision"])
