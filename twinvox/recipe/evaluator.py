"""Score the experiment's trials with a scorer."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from twinvox.arrays import Array
from twinvox.backend.scorer import Scorer
from twinvox.backend.scoring import prepare_models, prepare_tests, score_trials
from twinvox.data.cuts import cut_set
from twinvox.io.datadir import members_by_id
from twinvox.io.shards import read_text_table
from twinvox.io.trials import Trials, load_trials
from twinvox.recipe.embedding_tables import load_set
from twinvox.recipe.extraction.interface import Extraction

FEW_TRIALS, FEW_SIDES = 500_000, 10_000


def systems_at_once(trials: Trials) -> int:
    """On long lists, memory goes to one system at a time."""
    return 2 if len(trials.model) <= FEW_TRIALS and len(trials.models) + len(trials.tests) <= FEW_SIDES else 1


@dataclass(frozen=True)
class Scored:
    seconds: float  # the tests' duration
    scores: Array
    no_evidence: int  # trials that had no speech on one side


def scoring_inputs(extraction: Extraction) -> list[str]:
    vectors = [f"{extraction.folder}/{group}" for group in ("enroll", "test")]
    return [*vectors, "data/enroll/utt2spk", "data/trials.json", "data/trials.npy"]


class Evaluator:
    def __init__(self, extraction: Extraction) -> None:
        exp, folder = extraction.exp, extraction.exp / extraction.folder
        self.trials = load_trials(exp / "data/trials")
        self._tests = functools.cache(lambda seconds: load_set(folder, cut_set("test", seconds)))
        self._enrol, row_of = load_set(folder, cut_set("enroll", extraction.settings.enroll_duration))
        members = members_by_id(read_text_table(exp / "data/enroll/utt2spk"))
        self._model_rows = {
            name: [row_of[key] for key in members[name] if key in row_of]
            for name in self.trials.models
            if name in members
        }

    def score(self, scorer: Scorer, durations: Sequence[float]) -> Iterator[Scored]:
        """The models are prepared once for all durations."""
        models = prepare_models(scorer, self.trials, self._enrol, self._model_rows)
        for seconds in durations:
            tests = prepare_tests(scorer, self.trials, *self._tests(seconds))
            yield Scored(seconds, *score_trials(scorer, self.trials, models, tests))
