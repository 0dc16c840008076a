"""Where a run's scorers come from: stage 8's outputs under backend/, or the model that --model names."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import ClassVar

from twinvox.arrays import Array
from twinvox.backend.caution import Caution
from twinvox.backend.packing import pack, unpack
from twinvox.backend.scorer import Scorer
from twinvox.backend.scorers.calibrated import Calibrated
from twinvox.io import ark
from twinvox.recipe.given_model import GivenModel
from twinvox.recipe.settings import OPTIONS, Settings
from twinvox.serving import model_folder
from twinvox.systems import SYSTEMS
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.files import read_json, write_json

CAUTION_FILE = "caution.ark"
NOT_SETTINGS = ("exp", "stage", "stop_stage", "nj", "cmd", "config", "corpus_url")


@dataclass
class Status:
    """How the training of one system, or of its transforms, went."""

    left_out: str | None = None  # why the data cannot support it
    uncalibrated: str | None = None  # why it has no calibration, and so cannot be a model
    development_cost: float | None = None
    choice: str | None = None  # what the development trials have made of it
    notes: list[str] = field(default_factory=list)

    def write(self, folder: Path) -> None:
        write_json(folder / "status.json", asdict(self))

    @staticmethod
    def read(folder: Path) -> "Status":
        return Status(**read_json(folder / "status.json"))


def write_scorer(folder: Path, scorer: Scorer) -> None:
    layout, arrays = pack(scorer)
    write_json(folder / "scorer.json", layout)
    ark.write_arrays(folder / "final.ark", arrays)


class Backends(ABC):
    steps: ClassVar[tuple[str, ...]]
    shown_options: ClassVar[tuple[str, ...]]  # those that the results depend on, for the report

    def __init__(self, settings: Settings, exp: Experiment) -> None:
        self.settings, self.exp = settings, exp

    @abstractmethod
    def statuses(self) -> dict[str, Status]:
        """Of every system of the run."""

    @abstractmethod
    def scorer(self, name: str) -> Scorer:
        """Calibrated, if it could be."""

    @abstractmethod
    def made_from(self, name: str) -> tuple[list[str], Mapping[str, object]]:
        """The inputs and the settings by which an output depends on that scorer."""

    def to_export(self) -> str | None:
        """The system that this run leaves in model/."""
        return None

    def usable(self) -> list[str]:
        return [name for name, status in self.statuses().items() if not status.left_out]

    def scorer_as_asked(self, name: str) -> Scorer:
        """By --scores."""
        scorer = self.scorer(name)
        return scorer.scorer if isinstance(scorer, Calibrated) and self.settings.scores == "raw" else scorer


class TrainedBackends(Backends):
    steps = ("train_transforms", "train_backends", "score_trials", "export_model")
    shown_options = tuple(name for name in OPTIONS if name not in NOT_SETTINGS)

    @property
    def names(self) -> list[str]:
        """Naming a system in --export is enough to run it."""
        return list(dict.fromkeys([*self.settings.systems, *filter(None, [self.settings.export])]))

    def statuses(self) -> dict[str, Status]:
        return {name: Status.read(self.exp / f"backend/{name}") for name in self.names}

    def scorer(self, name: str) -> Scorer:
        folder = self.exp / f"backend/{name}"
        return unpack(read_json(folder / "scorer.json"), ark.read_arrays(folder / "final.ark"), folder)

    def made_from(self, name: str) -> tuple[list[str], Mapping[str, object]]:
        return [f"backend/{name}"], {}

    def caution(self, name: str) -> Caution | None:
        path = self.exp / f"backend/{name}" / CAUTION_FILE
        return Caution.load(ark.read_arrays(path)) if path.exists() else None

    def has_held_out_scores(self, name: str) -> bool:
        return (self.exp / f"backend/{name}/held_out.ark").exists()

    def held_out_scores(self, name: str) -> Array:
        """For each development trial; not calibrated."""
        return ark.read_arrays(self.exp / f"backend/{name}/held_out.ark")["scores"]

    def to_export(self) -> str | None:
        """--export; else the preferred system; else the winner on the development trials, if any is calibrated."""
        costs = {
            name: own.development_cost for name, own in self.statuses().items() if own.development_cost is not None
        }
        return self.settings.export or min(
            costs, key=lambda name: (not SYSTEMS[name].preferred, costs[name]), default=None
        )


class ModelsBackend(Backends):
    steps = ("score_trials",)
    shown_options = ("model", "enroll", "test", "trials", "test_durations", "enroll_duration", "cut_by", "scores")

    def __init__(self, settings: Settings, exp: Experiment, given: GivenModel) -> None:
        super().__init__(settings, exp)
        self._given = given

    def statuses(self) -> dict[str, Status]:
        return {self._given.model.system: Status()}

    def scorer(self, name: str) -> Scorer:
        return self._given.model.scorer

    def made_from(self, name: str) -> tuple[list[str], Mapping[str, object]]:
        return [], {"model": model_folder.fingerprint(self._given.folder)}
