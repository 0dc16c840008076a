"""The trials of each condition, with who is who, and where their scores are kept."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twinvox.arrays import Array
from twinvox.data.embeddings import Labels
from twinvox.evaluation.people import People, people_of
from twinvox.groups import number
from twinvox.io import ark
from twinvox.io.datadir import model_members
from twinvox.io.trials import Trials, load_trials, write_scores
from twinvox.recipe.data_folder import read_utterances
from twinvox.recipe.layout import STATE
from twinvox.recipe.settings import condition_name
from twinvox.recipe.shards import Cut
from twinvox.workflow.experiment import Experiment, Output
from twinvox.workflow.files import write_json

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


def evaluation_conditions(exp: Experiment, durations: Sequence[float]) -> list[Condition]:
    people = evaluation_people(exp, trials := load_trials(exp / "data/trials"))
    return [Condition(condition_name(seconds), EVALUATION, trials, people) for seconds in durations]


def held_out_conditions(
    exp: Experiment, labels: Labels, cuts: Sequence[Cut]
) -> Iterator[tuple[Condition, Array, Array, Array]]:
    """`best`'s development trials with the longest enrolments: each condition, both sides' rows, and scores."""
    parameters = ark.read_arrays(exp / "backend/best/final.ark")
    enrol, test, target = parameters["report.trials"][:, :3].T.astype(int)
    persons = parameters["report.persons"].astype(int)
    kind = SAME_RECORDING if parameters["same_recording"] else HELD_OUT
    longest = labels.nominal[enrol] == labels.nominal[enrol].max()
    for seconds in np.unique(labels.nominal[test])[::-1]:
        if (kept := longest & (labels.nominal[test] == seconds)).any() and 0 < target[kept].mean() < 1:
            models, tests = np.unique(enrol[kept]), np.unique(test[kept])
            model_ids, test_ids = ([cuts[row].id for row in rows] for rows in (models, tests))
            trials = Trials(model_ids, test_ids, number(enrol[kept]), number(test[kept]), target[kept] > 0)
            people = People(persons[models], persons[tests], labels.sex[models])
            yield (
                Condition(condition_name(seconds), kind, trials, people),
                models,
                tests,
                parameters["report.trials"][kept, 3],
            )


def score_store(root: Path, system: str, condition: str) -> Path:
    """Scores as arrays, so that stage 10 need not parse millions of lines."""
    return root / STATE / "scores" / system / f"{condition}.npy"


def save_scores(output: Output, system: str, condition: str, trials: Trials, scores: Array, no_evidence: int) -> None:
    scores, store = np.round(scores.astype(np.float32), 5), score_store(output.work, system, condition)
    for folder in (store.parent, output.work / "scores" / system):
        folder.mkdir(parents=True, exist_ok=True)
    write_scores(output.work / "scores" / system / condition, trials, scores)
    np.save(store, scores)
    write_json(store.with_name(f"{condition}.json"), {"no_evidence": no_evidence})
