"""Embeddings that --vectors names."""

from collections.abc import Callable, Iterator, Sequence

from twinvox.arrays import Array
from twinvox.data.sides import Side
from twinvox.data.uses import Use, uses_of_vectors
from twinvox.extractors.given import GivenVectors
from twinvox.extractors.interface import Extractor
from twinvox.recipe.data_folder import read_sides, read_stretches
from twinvox.recipe.extraction.interface import TrainingExtraction
from twinvox.recipe.given_model import GivenModel
from twinvox.recipe.settings import IVECTOR_OPTIONS, NETWORK_OPTIONS, Settings
from twinvox.workflow.experiment import Experiment


class ReadyVectors(TrainingExtraction):
    steps = ("import_vectors",)
    name = GivenVectors.kind
    unused_options = ("extractor", *NETWORK_OPTIONS, *IVECTOR_OPTIONS)

    @property
    def dimensions(self) -> int | None:
        """None leaves it to the first vector."""
        return None

    def limit(self, sides: Sequence[Side], seconds_of: Callable[[Side], float]) -> Sequence[Side]:
        return sides

    def count_vectors(self, side: Side, seconds: float) -> int:
        return len(side.utterances)

    def uses(self, short_duration: float) -> Iterator[Use]:
        return uses_of_vectors(list(read_stretches(self.exp, "train")), read_sides(self.exp), short_duration)

    @property
    def training_inputs(self) -> list[str]:
        return [*super().training_inputs, "data/train/audio.jsonl"]

    def extractor(self, centre: Array) -> Extractor:
        return GivenVectors(centre)


class ModelsVectors(ReadyVectors):
    def __init__(self, settings: Settings, exp: Experiment, given: GivenModel) -> None:
        super().__init__(settings, exp)
        self._given = given

    @property
    def dimensions(self) -> int:
        return self._given.model.extractor.dimensions
