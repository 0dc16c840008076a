"""What every extractor is: it turns what a user has into embeddings, and has an identity that stores are tied to."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, TypeVar

from twinvox.arrays import Array
from twinvox.backend.caution import PlaceLifts
from twinvox.data.cuts import Span
from twinvox.data.embeddings import Embedding
from twinvox.data.sound import Sound, SoundReader
from twinvox.features.frontend import FrontEnd
from twinvox.workflow.digests import arrays_digest, digest_of

MIN_SPEECH_SECONDS = 1.0  # for a verdict
COPY_DISTANCE = 0.02  # one less the cosine: a copy in another format is this near, and another recording is not
Archives = Mapping[str, Mapping[str, Array]]  # a file's name -> the arrays in it
Name = TypeVar("Name", bound=Hashable)


@dataclass(frozen=True)
class SavedExtractor:
    settings: Mapping[str, Any]  # for JSON
    archives: Archives = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)  # any that are no Kaldi archives


class Extractor(ABC):
    kind: ClassVar[str]  # its name in model.json, and under an experiment's ivectors/
    place_lifts: ClassVar[PlaceLifts]
    takes: str  # "audio", "features" or "vectors"

    @property
    @abstractmethod
    def dimensions(self) -> int: ...

    @abstractmethod
    def save(self) -> SavedExtractor: ...

    @classmethod
    @abstractmethod
    def load(cls, saved: SavedExtractor) -> Self: ...

    def for_one_off(self) -> Self:
        """As a command uses it that embeds a file or two, and ends."""
        return self

    def copy_distance(self, seconds: float) -> float:
        """Under a network, two long recordings of one voice draw together, to as little as 2 / seconds."""
        return min(COPY_DISTANCE, 1 / seconds) if seconds > 0 else COPY_DISTANCE

    @property
    def identity(self) -> str:
        """Equal for two extractors only if their embeddings can be compared."""
        saved = self.save()
        arrays = (array for archive in saved.archives.values() for array in archive.values())
        return digest_of([saved.settings, arrays_digest(arrays)])


class SoundExtractor(Extractor):
    """One that listens, and so can embed any span of what it hears."""

    front_end: FrontEnd

    @property
    def sample_rate(self) -> int:
        return self.front_end.mfcc.sample_rate

    @property
    def least_rate(self) -> int:
        """Of the audio that it takes, whatever rate that was saved at."""
        return self.sample_rate

    @abstractmethod
    def reader(self) -> SoundReader: ...

    @abstractmethod
    def speech(self, sound: Sound) -> Array:
        """A decision for each frame, for cuts that are measured in seconds of speech."""

    @abstractmethod
    def embed_all(self, requests: Iterable[tuple[Sound, Mapping[Name, Span]]]) -> Iterator[tuple[Name, Embedding]]:
        """The named spans of many sounds, in batches. A span with almost no speech gives nothing."""

    def for_jobs(self) -> Self:
        """As the recipe's jobs use it."""
        return self

    def leaving_out(self, prompts: Iterable[int]) -> Self:
        """These fingerprints, beside those that it leaves out already."""
        front_end = replace(self.front_end, prompts=tuple(sorted({*self.front_end.prompts, *prompts})))
        return replace(self, front_end=front_end)  # type: ignore[type-var]

    def embed(self, sound: Sound, spans: Sequence[Span]) -> list[Embedding | None]:
        found = dict(self.embed_all([(sound, dict(enumerate(spans)))]))
        return [found.get(place) for place in range(len(spans))]
