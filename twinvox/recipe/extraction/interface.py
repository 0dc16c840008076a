"""What the steps ask of any source of embeddings."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import ClassVar

from twinvox.arrays import Array
from twinvox.data.amount import Amount
from twinvox.data.cuts import Cut
from twinvox.data.findings import Findings, check_audio
from twinvox.data.sides import Side
from twinvox.data.survey import Directories, Survey
from twinvox.data.uses import Use
from twinvox.errors import Faults
from twinvox.extractors.interface import Extractor
from twinvox.features.bandwidth import WIDE_RATE
from twinvox.recipe.settings import Settings
from twinvox.workflow.experiment import Experiment


class Extraction(ABC):
    steps: ClassVar[tuple[str, ...]]
    unused_options: ClassVar[tuple[str, ...]] = ()  # the report leaves them out

    def __init__(self, settings: Settings, exp: Experiment) -> None:
        self.settings, self.exp = settings, exp

    @property
    @abstractmethod
    def name(self) -> str:
        """The extractor's."""

    @property
    def folder(self) -> str:
        """Of the embeddings. Each group's are the output `folder/GROUP`."""
        return f"ivectors/{self.name}"

    @property
    def optional_steps(self) -> dict[str, bool]:
        """Those that only some settings call for, and whether these do."""
        return {}

    # Stage 0.

    @property
    def runs_a_network(self) -> bool:
        return False

    @property
    def asked_rate(self) -> int | None:
        return self.settings.sample_rate

    def inspect(self, survey: Survey, directories: Directories, faults: Faults) -> Findings:
        if self.settings.input_kind == "audio":
            return check_audio(survey, directories, self.asked_rate, faults)
        return Findings(WIDE_RATE, dict(directories), [], [])

    @property
    def data_settings(self) -> dict[str, object]:
        """What else data/ depends on."""
        return {"sample_rate": self.asked_rate}

    def front_end_files(self, findings: Findings) -> dict[str, object]:
        """JSON files for data/, which settle what the options left to the data."""
        return {}

    def check_sizes(self, amounts: Mapping[str, Amount], rate: int) -> list[str]:
        """Refuses a run that is too small or too large. Returns facts worth a line."""
        return []

    # Stage 10.

    @property
    def caveats(self) -> list[str]:
        return []

    def cuts(self, group: str) -> Iterator[Cut]:
        """All that were planned, whether or not they held speech."""
        return iter(())


class TrainingExtraction(Extraction):
    """One that has training lists to embed, and leaves an extractor for the model."""

    @abstractmethod
    def limit(self, sides: Sequence[Side], seconds_of: Callable[[Side], float]) -> Sequence[Side]: ...

    @abstractmethod
    def count_vectors(self, side: Side, seconds: float) -> int:
        """About how many tiles the side will give."""

    @abstractmethod
    def uses(self, short_duration: float) -> Iterator[Use]: ...

    @property
    def training_inputs(self) -> list[str]:
        return [f"{self.folder}/train", "data/train/sides.jsonl"]

    @abstractmethod
    def extractor(self, centre: Array) -> Extractor:
        """`centre` is the mean of the training vectors."""
