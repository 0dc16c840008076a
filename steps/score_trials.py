#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 9: score the trials with every system. With no trial list, the development trials serve.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.impostors import ImpostorScale
from twinvox.backend.scorer import Scorer
from twinvox.backend.scorers.calibrated import Calibrated
from twinvox.data.cuts import condition_name
from twinvox.errors import InputError, UnsupportedError
from twinvox.io.trials import Trials, trial_lines, write_scores
from twinvox.recipe.backends import TrainedBackends
from twinvox.recipe.conditions import held_out_conditions
from twinvox.recipe.evaluator import Evaluator, scoring_inputs, systems_at_once
from twinvox.recipe.layout import score_store
from twinvox.recipe.step import Step, run_step
from twinvox.recipe.training_data import TrainingData
from twinvox.systems import SYSTEMS, slowest_first
from twinvox.systems.nesting import Nested, nest
from twinvox.threads import side_by_side
from twinvox.workflow.files import write_json, write_lines
from twinvox.workflow.output import Output

VERSION = 2


@dataclass(frozen=True)
class ScoreFile:
    condition: str
    trials: Trials
    scores: Array
    no_evidence: int = 0


class ListedTrials:
    def __init__(self, step: Step) -> None:
        self._step, self.inputs = step, scoring_inputs(step.plan.extraction)

    @functools.cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self._step.plan.extraction)

    @property
    def systems_at_once(self) -> int:
        return systems_at_once(self._evaluator.trials)

    def score(self, name: str, scorer: Scorer) -> Iterator[ScoreFile]:
        for own in self._evaluator.score(scorer, self._step.settings.test_durations):
            yield ScoreFile(condition_name(own.seconds), self._evaluator.trials, own.scores, own.no_evidence)


class DevelopmentTrials:
    """Each by a scorer that was chosen, trained and calibrated without its speakers."""

    systems_at_once = 1  # each scores its folds side by side

    def __init__(self, step: Step) -> None:
        self._backends, self.inputs = step.plan.part(TrainedBackends), ["development"]
        self._step, self._data = step, TrainingData(step.plan)
        self._conditions = list(held_out_conditions(step.exp))
        if step.needs(output := step.output("results-trials", self.inputs, place="data/held_out")):
            for condition, _ in self._conditions:
                write_lines(output.work / f"trials_{condition.name}", trial_lines(_spelt_out(condition.trials)))
            output.commit()

    def _nested(self, name: str, scorer: Calibrated) -> Nested:
        development, held_out = self._data.development, self._backends.held_out_scores(name)
        scale, options = ImpostorScale.of(scorer.scorer, development.training), self._step.settings.backend_options()
        try:
            return nest(SYSTEMS[name], held_out, scale, development, options)
        except UnsupportedError:
            self._step.say(f"{name} is calibrated on these same trials, which flatters it: too few speakers or folds")
            return Nested(held_out, scorer.calibration(held_out, *development.trials.seconds.T))

    def _scores(self, name: str, as_asked: Scorer) -> Array:
        if not isinstance(scorer := self._backends.scorer(name), Calibrated):
            return self._backends.held_out_scores(name)
        nested = self._nested(name, scorer)
        return nested.llr if isinstance(as_asked, Calibrated) else nested.scores

    def score(self, name: str, scorer: Scorer) -> Iterator[ScoreFile]:
        if self._backends.has_held_out_scores(name):
            scores = self._scores(name, scorer)
            yield from (
                ScoreFile(condition.name, condition.trials, scores[lines]) for condition, lines in self._conditions
            )


def _spelt_out(trials: Trials) -> Iterator[tuple[str, str, bool]]:
    assert trials.target is not None
    return zip(np.array(trials.models)[trials.model], np.array(trials.tests)[trials.test], trials.target, strict=True)


def save(root: Path, system: str, file: ScoreFile, calibrated: bool) -> None:
    if not np.isfinite(file.scores).all():
        raise InputError(f"{system} gave scores that are not finite. Mend it, or drop it from --systems.")
    scores, store = np.round(file.scores.astype(np.float32), 5), score_store(root, system, file.condition)
    for folder in (store.parent, root / "scores" / system):
        folder.mkdir(parents=True, exist_ok=True)
    write_scores(root / "scores" / system / file.condition, file.trials, scores)
    np.save(store, scores)
    write_json(store.with_suffix(".json"), {"no_evidence": file.no_evidence, "calibrated": calibrated})


def main(step: Step) -> None:
    backends, names = step.plan.backends, step.plan.backends.usable()
    step.exp.keep_only("scores/", [f"scores/{name}" for name in names])
    trials = ListedTrials(step) if step.settings.has_trials else DevelopmentTrials(step)
    outputs = {}
    for name in names:
        inputs, made_with = backends.made_from(name)
        made_with = {**made_with, "scores": step.settings.scores}
        if step.needs(output := step.output(f"scores/{name}", [*trials.inputs, *inputs], made_with, ".")):
            outputs[name] = output

    def build(name: str) -> Output:
        scorer = backends.scorer_as_asked(name)
        for file in trials.score(name, scorer):
            save(outputs[name].work, name, file, isinstance(scorer, Calibrated))
        return outputs[name]

    for output in side_by_side(build, slowest_first(outputs), at_most=trials.systems_at_once if outputs else 1):
        output.commit()


if __name__ == "__main__":
    run_step(9, "scoring", VERSION, main)
