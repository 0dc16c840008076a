"""Fit a model's likelihood ratios, and the error rates that it quotes, to a user's own labelled trials."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.calibration import rescaling
from twinvox.backend.scoring import Prepared, prepare_models, prepare_tests, score_trials
from twinvox.data.embeddings import Embeddings
from twinvox.errors import Faults, InputError
from twinvox.evaluation.metrics import Roc
from twinvox.evaluation.people import people_of
from twinvox.evaluation.rates import duration_cells, measure_rates
from twinvox.extractors.given import GivenVectors
from twinvox.io.datadir import Utterance, model_members, read_data_dir
from twinvox.io.trials import Trials, read_trials
from twinvox.serving import model_folder
from twinvox.serving.model import Model
from twinvox.workflow.files import new_folder

MIN_TRIALS = 30  # of each class


@dataclass(frozen=True)
class Lists:
    table: str  # wav.scp, or the name of the ready vectors
    enrolments: Sequence[Utterance]
    members: Mapping[str, Sequence[Utterance]]
    tests: Mapping[str, Utterance]
    trials: Trials
    target: Array

    def on_both_sides(self, attribute: str) -> tuple[Array, Array]:
        """For each trial, that attribute of its model's first utterance, and of its test."""
        of_models = np.array([getattr(self.members[name][0], attribute) for name in self.trials.models])
        of_tests = np.array([getattr(self.tests[name], attribute) for name in self.trials.tests])
        return of_models[self.trials.model], of_tests[self.trials.test]


def _read_lists(enroll: Path, test: Path, trials_path: Path, table: str) -> Lists:
    faults = Faults()
    enrolments, tests = (read_data_dir(folder, faults, Path.cwd(), table) for folder in (enroll, test))
    faults.raise_any()
    members, by_id = model_members(enrolments), {utterance.id: utterance for utterance in tests}
    trials = read_trials(trials_path, members, by_id, faults)
    faults.raise_any()
    if trials.target is None:
        raise InputError(f"{trials_path} has no labels. Calibration needs target and nontarget.")
    return Lists(table, enrolments, members, by_id, trials, trials.target)


def _embed(model: Model, utterances: Sequence[Utterance], table: str) -> tuple[Embeddings, dict[str, int]]:
    """Those that hold speech, and the row of each."""
    if isinstance(model.extractor, GivenVectors):
        found = model.extractor.embed_utterances(utterances, table)
    else:
        found = model.listener.embed_utterances(utterances)
    if not found:
        raise InputError("no enrolment, or no test, holds any speech.")
    return Embeddings.stack(list(found.values())), {name: row for row, name in enumerate(found)}


def _seconds(prepared: Prepared) -> Array:
    """Of each model or test; 0 where it had no speech."""
    heard = prepared.side.seconds if prepared.side else []
    return np.append(heard, 0)[prepared.rows]


def _score(model: Model, lists: Lists) -> tuple[Array, Array]:
    """Each trial's log ratio, and the seconds of speech on its two sides."""
    trials = lists.trials
    enrol, row_of = _embed(model, lists.enrolments, lists.table)
    rows = {name: [row_of[u.id] for u in lists.members[name] if u.id in row_of] for name in trials.models}
    models = prepare_models(model.scorer, trials, enrol, rows)
    tests = prepare_tests(model.scorer, trials, *_embed(model, list(lists.tests.values()), lists.table))
    llr, _ = score_trials(model.scorer, trials, models, tests)
    return llr, np.column_stack([_seconds(models)[trials.model], _seconds(tests)[trials.test]])


def _fair_trials(lists: Lists, seconds: Array) -> Array:
    """Those with speech on both sides, less impostors of the other sex, who would flatter the rates."""
    fair = (seconds != 0).all(axis=1) & ~np.isin(np.char.add(*lists.on_both_sides("sex")), ["mf", "fm"])
    if min(lists.target[fair].sum(), (~lists.target[fair]).sum()) < MIN_TRIALS:
        raise InputError(
            f"calibration needs {MIN_TRIALS} target and {MIN_TRIALS} same-sex non-target trials with speech."
        )
    return fair


def recalibrate(
    model: Model, enroll: Path, test: Path, trials: Path, vectors: str | None, out: Path
) -> dict[str, float]:
    """Writes a new model, which opens the old one's stores. Returns figures for the trials."""
    if model.extractor.takes != (given := "vectors" if vectors else "audio"):
        raise InputError(f"{model.folder} takes {model.extractor.takes}, and cannot take {given}. See --vectors.")
    with new_folder(out) as folder:
        lists = _read_lists(enroll, test, trials, vectors or "wav.scp")
        before, seconds = _score(model, lists)
        fair = _fair_trials(lists, seconds)
        before, seconds, target = before[fair], seconds[fair], lists.target[fair]

        offset, slope = rescaling(before, target)
        if slope <= 0:
            raise InputError(f"non-targets in {trials} score no lower than targets. Check its labels.")
        scorer = replace(model.scorer, calibration=model.scorer.calibration.rescaled(offset, slope))

        after = offset + slope * before
        enrolled, tested = people_of(lists.trials, lists.members, lists.tests).of_trials(lists.trials)
        same_recording = np.equal(*lists.on_both_sides("conversation"))[fair & lists.target].mean() > 0.5
        people = enrolled[fair], tested[fair]
        rates = measure_rates(after, target, people, seconds, duration_cells(seconds), misses=not same_recording)
        model_folder.save(replace(model, folder=folder, scorer=scorer, rates=rates, caution=None))
    roc = Roc(after, target)
    return {"trials": len(after), "cllr_before": Roc(before, target).cllr, "cllr": roc.cllr, "min_cllr": roc.min_cllr}
