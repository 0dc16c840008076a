#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 9: score the trials with every system. With no trial list, score held-out training speakers.
"""

import functools
from dataclasses import replace

import numpy as np

from twinvox.errors import InputError, UnsupportedError
from twinvox.io.trials import trial_lines
from twinvox.recipe.backends import Backends
from twinvox.recipe.conditions import held_out_conditions, save_scores
from twinvox.recipe.evaluator import Evaluator, scoring_inputs
from twinvox.recipe.settings import condition_name
from twinvox.recipe.step import Step, run_step
from twinvox.serving import model_folder
from twinvox.workflow.experiment import Output
from twinvox.workflow.files import write_lines


def score_evaluation(step: Step, backends: Backends) -> None:
    settings, evaluator = step.settings, functools.cache(lambda extractor: Evaluator(step, extractor))
    for name in backends.usable():
        inputs = scoring_inputs(backends.extractor(name)) + ([] if settings.model else [f"backend/{name}"])
        model = {"model": model_folder.read_description(settings.model)["backend_id"]} if settings.model else {}
        if step.needs(output := step.output(f"scores/{name}", inputs, model, ".", backends.code(name))):
            fitted, own = backends.fitted(name), evaluator(backends.extractor(name))
            for seconds in settings.test_durations:
                scores, no_evidence = own.scores(fitted, seconds)
                if not np.isfinite(scores).all():
                    raise InputError(f"{name} gave scores that are not finite. Mend it, or drop it from --systems.")
                save_scores(output, name, condition_name(seconds), own.trials, scores, no_evidence)
            output.commit()


def score_held_out(step: Step, backends: Backends, name: str, output: Output) -> None:
    """Other systems are trained again without each fold, on `best`'s vectors: only those come from unseen speakers."""
    embeddings, labels, cuts = backends.data(backends.extractor("best"))
    system, options = backends.systems[name], step.settings.backend_options()
    training = system.view(embeddings, replace(labels, kind=np.where(labels.kind == "tile", "short", labels.kind)))
    without = functools.cache(lambda fold: system.fit(training.take(training.labels.fold != fold), options))
    for condition, models, tests, scores in held_out_conditions(step.exp, labels, cuts):
        trials, folds = condition.trials, labels.fold[models][condition.trials.model]
        for fold in np.unique(folds) if name != "best" else ():
            scores, lines = scores.copy(), folds == fold
            matrix = without(fold).score(embeddings.take(models), embeddings.take(tests))
            scores[lines] = matrix[trials.model[lines], trials.test[lines]]
        save_scores(output, name, condition.name, trials, scores, 0)
        if name == "best" and trials.target is not None:
            (output.work / "data/held_out").mkdir(parents=True, exist_ok=True)
            keys = zip(
                np.array(trials.models)[trials.model], np.array(trials.tests)[trials.test], trials.target, strict=True
            )
            write_lines(output.work / f"data/held_out/trials_{condition.name}", trial_lines(keys))


def main(step: Step) -> None:
    backends = Backends(step)
    for name in set(step.exp.outputs("scores/")) - {f"scores/{name}" for name in backends.usable()}:
        step.exp.remove(name)
    if backends.has_trials:
        score_evaluation(step, backends)
        return
    for name in backends.usable():
        if step.needs(
            output := step.output(f"scores/{name}", ["backend/best", f"backend/{name}"], {}, ".", backends.code(name))
        ):
            try:
                score_held_out(step, backends, name, output)
            except UnsupportedError as error:
                step.say(f"{name} has no held-out figures: without one fold, {error}")
            output.commit()


if __name__ == "__main__":
    run_step(9, "scoring", main)
