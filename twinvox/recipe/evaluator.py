"""Score the experiment's trials with a trained system."""

import functools

from twinvox.arrays import Array
from twinvox.backend.scoring import score_trials
from twinvox.evaluation.summary import Estimate, eer_percent
from twinvox.io.datadir import model_members
from twinvox.io.trials import load_trials
from twinvox.recipe.conditions import evaluation_people
from twinvox.recipe.data_folder import read_utterances
from twinvox.recipe.layout import cut_set
from twinvox.recipe.step import Step
from twinvox.recipe.vectors import load_set
from twinvox.systems import Fitted


def scoring_inputs(extractor: str) -> list[str]:
    vectors = [f"ivectors/{extractor}/{group}" for group in ("enroll", "test")]
    return [*vectors, "data/enroll/utt2spk", "data/trials.json", "data/trials.npy"]


class Evaluator:
    def __init__(self, step: Step, extractor: str) -> None:
        self._exp, self.trials = step.exp, load_trials(step.exp / "data/trials")
        self._tests = functools.cache(lambda seconds: load_set(step.exp, extractor, cut_set("test", seconds)))
        self._enrol, row_of = load_set(step.exp, extractor, cut_set("enroll", step.settings.enroll_duration))
        members = model_members(read_utterances(step.exp, "enroll"))
        self._rows = {model: [row_of[u.id] for u in own if u.id in row_of] for model, own in members.items()}

    def scores(self, fitted: Fitted, seconds: float) -> tuple[Array, int]:
        """On tests of this duration; and how many trials had no evidence."""
        return score_trials(fitted.score, self.trials, self._enrol, self._rows, *self._tests(seconds))

    @functools.cached_property
    def _speakers(self) -> tuple[Array, Array]:
        return evaluation_people(self._exp, self.trials).of_trials(self.trials)

    def eer(self, fitted: Fitted, seconds: float) -> Estimate:
        assert self.trials.target is not None
        return eer_percent(self.scores(fitted, seconds)[0], self.trials.target, self._speakers)
