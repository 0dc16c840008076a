"""Sources whose extractor is finished, so that one step can cut the audio and embed it."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from twinvox.recipe.extraction.interface import Extraction


@dataclass(frozen=True)
class Listener:
    """The extractor for one group."""

    source: Mapping[str, object]  # where a job finds it
    inputs: Sequence[str]  # with `made_with`, what its embeddings depend on
    made_with: Mapping[str, object]
    supervectors: bool = False


class OnePass(Extraction):
    @abstractmethod
    def listener(self, group: str) -> Listener: ...
