"""I-vectors, each with its supervector: the front end, the UBM and total variability, end to end."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from twinvox.arrays import Array
from twinvox.backend.caution import PlaceLifts
from twinvox.data.cuts import Span
from twinvox.data.embeddings import Embedding
from twinvox.data.sound import READERS, Sound, SoundReader
from twinvox.extractors.interface import COPY_DISTANCE, Name, SavedExtractor, SoundExtractor
from twinvox.features.frontend import MIN_SPEECH_FRAMES, FrontEnd
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.io import ark
from twinvox.ivector.alignment import Aligner
from twinvox.ivector.low_rank_alignment import LowRankAligner
from twinvox.ivector.stats import Aligned, batches
from twinvox.ivector.supervector import supervector
from twinvox.ivector.total_variability import OneOffTotalVariability, TotalVariability
from twinvox.ivector.ubm import Ubm

FEATURE_LEVELS = ark.Levels(within=3.0, width=1)  # in stage 3. Warping gives 301 values, from -2.94 to 2.94


@dataclass(frozen=True)
class IvectorExtractor(SoundExtractor):
    kind = "ivector"
    place_lifts = PlaceLifts(unforeseen=3.5, harsh=15)

    takes: str
    front_end: FrontEnd
    ubm: Ubm
    min_post: float
    loadings: Array  # T
    precisions: Array  # one scale for all Σ_c⁻¹; models that were stored with full ones keep those
    # Whether features are rounded as stage 3 stores them. That can tip a pruned posterior, and move a ratio by 0.1.
    rounding: bool
    centre: Array | None = None  # only a fold's extractor has one of its own
    centred_supervectors: bool = False  # those of format 1 were not, and its stores hold them
    supervector_width: int | None = None  # None for all the columns of the features
    feature_bytes: int | None = None  # to which they are rounded; None for two, as in format 1
    solver: type[TotalVariability] = TotalVariability

    @property
    def dimensions(self) -> int:
        return self.loadings.shape[1]

    @cached_property
    def _aligner(self) -> Aligner | LowRankAligner:
        is_of_format_1 = self.ubm.deciding is None and not self.centred_supervectors
        return (LowRankAligner if is_of_format_1 else Aligner)(self.ubm, self.min_post)

    @cached_property
    def _total_variability(self) -> TotalVariability:
        return self.solver(self.loadings, len(self.ubm.weights), self.precisions, self.centre)

    def for_one_off(self) -> Self:
        return replace(self, solver=OneOffTotalVariability)

    def for_jobs(self) -> Self:
        """A model of format 1 rounds in the recipe and not in the twinvox command, and keeps its ratios in both."""
        return replace(self, rounding=True)

    def copy_distance(self, seconds: float) -> float:
        return COPY_DISTANCE

    def reader(self) -> SoundReader:
        return READERS[self.takes](self.front_end.mfcc)

    def speech(self, sound: Sound) -> Array:
        return self.front_end.speech_of(sound.signal(self.front_end.mfcc), sound.given_speech)

    def embed_all(self, requests: Iterable[tuple[Sound, Mapping[Name, Span]]]) -> Iterator[tuple[Name, Embedding]]:
        return self.embed_aligned(cut for sound, spans in requests for cut in self._align(sound, spans))

    def _align(self, sound: Sound, spans: Mapping[Name, Span]) -> Iterator[tuple[Name, list[Aligned]]]:
        signal, levels = sound.signal(self.front_end.mfcc), FEATURE_LEVELS._replace(width=self.feature_bytes or 2)
        for name, span in spans.items():
            if span[1] - span[0] >= MIN_SPEECH_FRAMES:
                features = self.front_end.features(signal, span, sound.given_speech)
                if len(features) >= MIN_SPEECH_FRAMES:
                    features = levels.as_stored(features) if self.rounding else features
                    yield name, [(features, self._aligner(features))]

    def embed_aligned(self, cuts: Iterable[tuple[Name, Sequence[Aligned]]]) -> Iterator[tuple[Name, Embedding]]:
        """Each cut is the sum of its parts. Stage 6 enters here, with the posteriors that stage 5 has kept."""
        in_batch: deque[tuple[Name, float]] = deque()

        def parts_of_each() -> Iterator[Sequence[Aligned]]:
            for name, parts in cuts:
                in_batch.append((name, sum(len(frames) for frames, _ in parts) / FRAMES_PER_SECOND))
                yield parts

        for stats in batches(self.ubm, parts_of_each()):
            for row, ivector in enumerate(self._total_variability.extract(stats)):
                name, seconds = in_batch.popleft()
                levels = supervector(self.ubm, stats, row, self.centred_supervectors, self.supervector_width)
                yield name, Embedding(ivector, seconds, levels.ravel())

    def save(self) -> SavedExtractor:
        settings = {"input": self.takes, "dimensions": self.dimensions, "min_post": self.min_post}
        archives = {
            "ubm.ark": self.ubm.save(),
            "extractor.ark": {"loadings": self.loadings, "precisions": self.precisions},
        }
        # Their absence is part of a format-1 identity.
        later = ("rounding", "centred_supervectors", "supervector_width", "feature_bytes")
        settings |= {name: getattr(self, name) for name in later if getattr(self, name)}
        return SavedExtractor(settings | {"frontend": self.front_end.settings}, archives)

    @classmethod
    def load(cls, saved: SavedExtractor) -> Self:
        settings, archives = saved.settings, saved.archives
        front_end, own = FrontEnd.from_settings(settings["frontend"]), archives["extractor.ark"]
        ubm = Ubm.load(archives["ubm.ark"])
        return cls(
            settings["input"],
            front_end,
            ubm,
            settings["min_post"],
            own["loadings"],
            own["precisions"],
            settings.get("rounding", False),
            own.get("centre"),
            settings.get("centred_supervectors", False),
            settings.get("supervector_width"),
            settings.get("feature_bytes"),
        )
