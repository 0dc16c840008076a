"""A finished run's vectors and trials, on which a study trains and measures scorers of its own."""

from collections.abc import Sequence

from twinvox.backend.scorer import Scorer
from twinvox.data.training import Training
from twinvox.evaluation.summary import Estimate, eer_percent
from twinvox.recipe.conditions import evaluation_people
from twinvox.recipe.embedding_tables import load_training
from twinvox.recipe.evaluator import Evaluator
from twinvox.recipe.extraction.interface import TrainingExtraction


class Bench:
    def __init__(self, extraction: TrainingExtraction) -> None:
        self.settings, self.options = extraction.settings, extraction.settings.backend_options()
        self._extraction, self._evaluator = extraction, Evaluator(extraction)
        self._trials = self._evaluator.trials
        self._speakers = evaluation_people(extraction.exp, self._trials).of_trials(self._trials)

    def training(self, short_duration: float) -> Training:
        """The long pieces, and the short cuts of that duration."""
        training, _ = load_training(self._extraction, short_duration)
        return training.take(training.labels.long | training.labels.short)

    def eers(self, scorer: Scorer, durations: Sequence[float]) -> dict[float, Estimate]:
        """For tests of each duration."""
        assert self._trials.target is not None
        scored = self._evaluator.score(scorer, durations)
        return {own.seconds: eer_percent(own.scores, self._trials.target, self._speakers) for own in scored}
