"""The trials of each condition, with who is who: the user's list, or else the development trials."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.held_out import HeldOutTrials
from twinvox.data.cuts import condition_name
from twinvox.evaluation.people import People, people_of
from twinvox.io import ark
from twinvox.io.datadir import model_members
from twinvox.io.trials import Trials, load_trials
from twinvox.recipe.data_folder import read_utterances
from twinvox.recipe.settings import Settings
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.files import read_json

EVALUATION, HELD_OUT, SAME_RECORDING = "evaluation", "held-out", "held-out-same-recording"
CAVEATS = {
    EVALUATION: "",
    HELD_OUT: ", on held-out training speakers",
    SAME_RECORDING: ", on held-out training speakers, with targets from the same recording, which flatters them",
}


@dataclass(frozen=True)
class Condition:
    name: str
    kind: str
    trials: Trials
    people: People


def evaluation_people(exp: Experiment, trials: Trials) -> People:
    members, tests = model_members(read_utterances(exp, "enroll")), {u.id: u for u in read_utterances(exp, "test")}
    return people_of(trials, members, tests)


def load_held_out(exp: Experiment) -> HeldOutTrials:
    return HeldOutTrials.load(ark.read_arrays(exp / "development/trials.ark"))


def held_out_conditions(exp: Experiment) -> Iterator[tuple[Condition, Array]]:
    """Those with the longest enrolments, by the tests' duration. Each comes with its lines of the whole list."""
    held_out, rows = load_held_out(exp), read_json(exp / "development/rows.json")
    ids, sexes, persons = np.array(rows["id"]), np.array(rows["sex"]), held_out.row_person
    kind = SAME_RECORDING if held_out.same_recording else HELD_OUT
    enrolled, tested = held_out.row_nominal[held_out.pairs].T
    for seconds in np.unique(tested)[::-1]:
        lines = np.flatnonzero((enrolled == enrolled.max()) & (tested == seconds))
        if len(lines) and 0 < held_out.target[lines].mean() < 1:
            (models, model), (tests, test) = (np.unique(own, return_inverse=True) for own in held_out.pairs[lines].T)
            trials = Trials(ids[models].tolist(), ids[tests].tolist(), model, test, held_out.target[lines])
            people = People(persons[models], persons[tests], sexes[models])
            yield Condition(condition_name(seconds), kind, trials, people), lines


def conditions_of(exp: Experiment, settings: Settings) -> list[Condition]:
    if not settings.has_trials:
        return [condition for condition, _ in held_out_conditions(exp)]
    trials = load_trials(exp / "data/trials")
    people = evaluation_people(exp, trials)
    return [Condition(condition_name(seconds), EVALUATION, trials, people) for seconds in settings.test_durations]
