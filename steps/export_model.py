#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 10: gather one system, its extractor and its error rates into model/.
"""

from twinvox.backend.scorers.calibrated import Calibrated
from twinvox.io import ark
from twinvox.recipe.backends import TrainedBackends
from twinvox.recipe.conditions import load_held_out
from twinvox.recipe.step import Step, run_step
from twinvox.recipe.training_data import TrainingData
from twinvox.serving import model_folder
from twinvox.serving.model import Model

VERSION = 1


def main(step: Step) -> None:
    backends, exp = step.plan.part(TrainedBackends), step.exp
    if not (name := backends.to_export()):
        earlier = "; an earlier run's has been removed" if exp.record("model") else ""
        exp.remove("model")  # it would pass for this run's
        step.say(f"there is no model, as no system could be calibrated{earlier}")
        return
    if step.needs(output := step.output("model", [f"backend/{name}", "development"], {"system": name})):
        scorer, trials = backends.scorer(name), load_held_out(exp)
        assert isinstance(scorer, Calibrated)
        rates = trials.rates(backends.held_out_scores(name, scorer, trials))
        centre = ark.read_arrays(exp / "development/trials.ark")["centre"]
        extractor = TrainingData(step.plan).extraction.extractor(centre)
        model_folder.save(Model(output.work, name, extractor, extractor.identity, centre, scorer, rates))
        output.commit()
    step.say(f"{output.folder} holds {name}")


if __name__ == "__main__":
    run_step(10, "the model", VERSION, main)
