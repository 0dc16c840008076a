"""What stages 7 to 10 share: the systems of a run, their training data, and their trained parameters."""

import functools
from collections.abc import Callable
from pathlib import Path

from twinvox.data.embeddings import Training
from twinvox.errors import UnsupportedError
from twinvox.io import ark
from twinvox.recipe.data_folder import groups_of
from twinvox.recipe.statistics import system_names
from twinvox.recipe.step import Step
from twinvox.recipe.vectors import GIVEN, load_training
from twinvox.serving import model_folder
from twinvox.systems import Fitted, Options, Parameters, find_system
from twinvox.workflow.experiment import Experiment, Output
from twinvox.workflow.files import read_json, write_json


class Backends:
    def __init__(self, step: Step) -> None:
        self._step, self.has_trials = step, "test" in groups_of(step.exp)
        self.systems = {name: find_system(name) for name in system_names(step.settings, self.has_trials)}
        self.data = functools.cache(lambda extractor: load_training(step.exp, extractor, step.settings.short_duration))

    def extractor(self, name: str) -> str:
        return GIVEN if self._step.settings.vectors else self.systems[name].extractor

    def code(self, name: str) -> list[Path]:
        return [Path(str(self.systems[name].module.__file__))]

    def training_inputs(self, name: str) -> list[str]:
        return [f"ivectors/{self.extractor(name)}/train", "data/train/sides.jsonl"]

    def training(self, name: str) -> Training:
        return self.systems[name].view(*self.data(self.extractor(name))[:2])

    def train(self, name: str, output: Output, fit: Callable[[Options], Parameters]) -> None:
        """Writes final.ark, or else why the data cannot support the system."""
        notes, reason = list[str](), None
        try:
            ark.write_arrays(output.work / "final.ark", fit(self._step.settings.backend_options(notes.append)))
        except UnsupportedError as error:
            reason = str(error)
        write_json(output.work / "status.json", {"left_out": reason, "notes": notes})
        output.commit()
        for note in notes:
            self._step.say(f"{name}: {note}")

    def fitted(self, name: str) -> Fitted:
        if model := self._step.settings.model:
            return Fitted(self.systems[name], {}, model_folder.read_part(model, "backend"))
        parts = (ark.read_arrays(self._step.exp / f"{stage}/{name}/final.ark") for stage in ("transforms", "backend"))
        return Fitted(self.systems[name], *parts)

    def usable(self) -> list[str]:
        return [
            name for name in self.systems if self._step.settings.model or not left_out(self._step.exp, "backend", name)
        ]


def left_out(exp: Experiment, stage: str, name: str) -> str | None:
    return read_json(exp / f"{stage}/{name}/status.json")["left_out"]
