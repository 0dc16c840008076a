"""What every extractor is: it turns what a user has into embeddings, and has an identity that stores are tied to."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeVar

from twinvox.arrays import Array
from twinvox.data.cuts import Span
from twinvox.data.embeddings import Embedding
from twinvox.data.sound import Sound, SoundReader
from twinvox.data.stretches import Stretch
from twinvox.io.datadir import Utterance
from twinvox.progress import progress_bar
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
    takes: str  # "audio", "features" or "vectors"

    @property
    @abstractmethod
    def dimensions(self) -> int: ...

    @abstractmethod
    def embed_utterances(self, utterances: Sequence[Utterance], table: str) -> dict[str, Embedding]:
        """By id; without those that hold too little speech. `table` is what their entries were read from."""

    @abstractmethod
    def save(self) -> SavedExtractor: ...

    @classmethod
    @abstractmethod
    def load(cls, saved: SavedExtractor) -> Self: ...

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

    @property
    @abstractmethod
    def sample_rate(self) -> int: ...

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

    def embed(self, sound: Sound, spans: Sequence[Span]) -> list[Embedding | None]:
        found = dict(self.embed_all([(sound, dict(enumerate(spans)))]))
        return [found.get(place) for place in range(len(spans))]

    def embed_utterances(self, utterances: Sequence[Utterance], table: str) -> dict[str, Embedding]:
        def requests() -> Iterator[tuple[Sound, dict[str, Span]]]:
            reader = self.reader()
            with progress_bar("embedding", len(utterances)) as bar:
                for utterance in sorted(utterances, key=lambda u: u.entry):  # so that each file is decoded once
                    sound = reader.open(Stretch.of(utterance))
                    yield sound, {utterance.id: (0, sound.frames)}
                    bar.update()

        return {name: found for name, found in self.embed_all(requests()) if found.seconds >= MIN_SPEECH_SECONDS}
