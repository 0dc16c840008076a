"""A finished run's vectors and trials, on which a study trains and measures scorers of its own."""

from collections.abc import Sequence

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.scorer import Scorer
from twinvox.data.cuts import cut_set
from twinvox.data.training import Training
from twinvox.evaluation.summary import Estimate, eer_percent
from twinvox.groups import number
from twinvox.recipe.conditions import evaluation_people
from twinvox.recipe.data_folder import read_utterances
from twinvox.recipe.embedding_tables import load_set, load_training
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

    def unseen(self, seconds: float) -> tuple[Array, Array, Array]:
        """The enrolments' vectors and then the tests', which no model was trained on; which are tests; who speaks."""
        extraction, settings = self._extraction, self.settings
        vectors, speakers = [], []
        for group, duration in (("enroll", settings.enroll_duration), ("test", seconds)):
            embeddings, rows = load_set(extraction.exp / extraction.folder, cut_set(group, duration))
            person_of = {u.id: u.person or u.speaker for u in read_utterances(extraction.exp, group)}
            vectors.append(embeddings.vectors)
            speakers += [person_of[key] for key in rows]
        return np.vstack(vectors), np.arange(len(speakers)) >= len(vectors[0]), number(np.array(speakers))

    def eers(self, scorer: Scorer, durations: Sequence[float]) -> dict[float, Estimate]:
        """For tests of each duration."""
        assert self._trials.target is not None
        scored = self._evaluator.score(scorer, durations)
        return {own.seconds: eer_percent(own.scores, self._trials.target, self._speakers) for own in scored}
