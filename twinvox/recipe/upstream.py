"""Where a step finds the front end and the UBM: in this experiment, or in the model that --model names."""

from typing import Any

from twinvox.recipe.step import Step
from twinvox.serving import model_folder
from twinvox.workflow.files import read_json


def front_end_settings(step: Step) -> dict[str, Any]:
    if step.settings.model:
        return model_folder.read_description(step.settings.model)["frontend"]
    vad = {"energy_floor": step.settings.vad_floor, "hangover": step.settings.vad_hangover}
    return {"mfcc": read_json(step.exp / "data/mfcc.json"), "vad": vad}


def trained(step: Step, name: str) -> tuple[list[str], dict[str, object]]:
    """The inputs and settings by which an output depends on something trained."""
    if step.settings.model:
        return [], {"model": model_folder.read_description(step.settings.model)["embedding_id"]}
    return [name], {}


def ubm_path(step: Step) -> str:
    return str(step.settings.model / "ubm.ark" if step.settings.model else step.exp / "ubm/final.ark")
