#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 10: gather one system, its extractor and its error rates into model/.
"""

import shutil
from pathlib import Path

from twinvox.backend.scorers.calibrated import Calibrated
from twinvox.io import ark
from twinvox.recipe.backends import TrainedBackends
from twinvox.recipe.conditions import load_held_out
from twinvox.recipe.extraction.interface import TrainingExtraction
from twinvox.recipe.layout import DETECTOR
from twinvox.recipe.step import Step, run_step
from twinvox.serving import model_folder
from twinvox.serving.detector import BY_SIGNAL, FILE, Detector, by_silero
from twinvox.serving.model import Model

VERSION = 2


def set_aside_earlier_model(step: Step, embedding_id: str | None) -> None:
    """If the stores that were enrolled with it would not open with this run's."""
    earlier = step.exp.folder / "model"
    if not step.exp.is_whole("model") or model_folder.embedding_id(earlier) in (embedding_id, None):
        return
    output = step.output("previous-model", settings={"model": model_folder.fingerprint(earlier)})
    output.begin(afresh=True)
    for file in step.exp.record("model")["files"]:
        shutil.copy(step.exp / file, output.work)
    output.commit()
    step.say(f"the earlier model, which its stores still need, is now in {output.folder}")


def detector_of(step: Step) -> Detector:
    file = step.exp / DETECTOR / FILE
    return by_silero(file.read_bytes()) if "fetch_detector" in step.plan.steps and file.exists() else BY_SIGNAL


def gather(step: Step, name: str, folder: Path) -> Model:
    backends, trials = step.plan.part(TrainedBackends), load_held_out(step.exp)
    scorer = backends.scorer(name)
    assert isinstance(scorer, Calibrated)
    rates = trials.rates(scorer.calibration(backends.held_out_scores(name), *trials.seconds.T))
    centre = ark.read_arrays(step.exp / "development/centre.ark")["centre"]
    extractor = step.plan.part(TrainingExtraction).extractor(centre)
    return Model(
        folder, name, extractor, extractor.identity, centre, scorer, rates, backends.caution(name), detector_of(step)
    )


def main(step: Step) -> None:
    if not (name := step.plan.part(TrainedBackends).to_export()):
        set_aside_earlier_model(step, None)
        step.exp.remove("model")  # it would pass for this run's
        step.say("there is no model, as no system could be calibrated")
        return
    inputs = [f"backend/{name}", "development", *[DETECTOR] * ("fetch_detector" in step.plan.steps)]
    if step.needs(output := step.output("model", inputs, {"system": name})):
        model_folder.save(model := gather(step, name, output.work))
        set_aside_earlier_model(step, model.embedding_id)
        output.commit()
    step.say(f"{output.folder} holds {name}")
    for caveat in step.plan.extraction.caveats:
        step.say(caveat)


if __name__ == "__main__":
    run_step(10, "the model", VERSION, main)
