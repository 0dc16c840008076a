"""The model that --model names, opened when a step first needs it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from twinvox.errors import InputError
from twinvox.serving import model_folder
from twinvox.serving.model import Model


@dataclass(frozen=True)
class GivenModel:
    folder: Path
    input_kind: str  # what the lists hold

    @cached_property
    def model(self) -> Model:
        model = model_folder.load(self.folder)
        if model.extractor.takes != self.input_kind:
            raise InputError(
                f"{self.folder} takes {model.extractor.takes}, not {self.input_kind}. See --vectors and --feats."
            )
        return model
