#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 9: score the trials with every system. With no trial list, score held-out training speakers.
"""

import functools
from dataclasses import replace

import numpy as np

from twinvox.errors import InputError, UnsupportedError
from twinvox.io import model_folder
from twinvox.io.text import write_lines
from twinvox.io.trials import load_trials, trial_lines
from twinvox.recipe.backends import Backends
from twinvox.recipe.conditions import held_out_conditions, save_scores
from twinvox.recipe.data_folder import read_utterances
from twinvox.recipe.digests import file_digest
from twinvox.recipe.experiment import Output
from twinvox.recipe.layout import cut_set
from twinvox.recipe.lists import model_members
from twinvox.recipe.settings import condition_name
from twinvox.recipe.step import Step, run_step
from twinvox.recipe.vectors import load_set
from twinvox.scoring import score_trials


def score_evaluation(step: Step, backends: Backends) -> None:
    settings, exp = step.settings, step.exp
    load = functools.cache(functools.partial(load_set, exp))
    trials = functools.cache(lambda: load_trials(exp / "data/trials"))
    for name in backends.usable():
        extractor = backends.extractor(name)
        inputs = [f"ivectors/{extractor}/enroll", f"ivectors/{extractor}/test", "data/enroll/utt2spk"]
        inputs += ["data/trials.json", "data/trials.npy", *([] if settings.model else [f"backend/{name}"])]
        model = {"model": file_digest(settings.model / model_folder.DESCRIPTION)} if settings.model else {}
        if not step.needs(output := step.output(f"scores/{name}", inputs, model, ".", backends.code(name))):
            continue
        fitted, (enrol, row_of) = backends.fitted(name), load(extractor, cut_set("enroll", settings.enroll_duration))
        members = model_members(read_utterances(exp, "enroll"))
        enrol_rows = {model: [row_of[u.id] for u in own if u.id in row_of] for model, own in members.items()}
        for seconds in settings.test_durations:
            scores, no_evidence = score_trials(fitted.score, trials(), enrol, enrol_rows, *load(extractor, cut_set("test", seconds)))
            if not np.isfinite(scores).all():
                raise InputError(f"the system {name} gave scores that are not finite. Mend it, or drop it from --systems.")
            save_scores(output, name, condition_name(seconds), trials(), scores, no_evidence)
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
            keys = zip(np.array(trials.models)[trials.model], np.array(trials.tests)[trials.test], trials.target, strict=True)
            write_lines(output.work / f"data/held_out/trials_{condition.name}", trial_lines(keys))


def main(step: Step) -> None:
    backends = Backends(step)
    for name in set(step.exp.outputs("scores/")) - {f"scores/{name}" for name in backends.usable()}:
        step.exp.remove(name)
    if backends.has_trials:
        score_evaluation(step, backends)
        return
    for name in backends.usable():
        if step.needs(output := step.output(f"scores/{name}", ["backend/best", f"backend/{name}"], {}, ".", backends.code(name))):
            try:
                score_held_out(step, backends, name, output)
            except UnsupportedError as error:
                step.say(f"{name} has no held-out figures: without one fold, {error}")
            output.commit()


if __name__ == "__main__":
    run_step(9, "scoring", main)
