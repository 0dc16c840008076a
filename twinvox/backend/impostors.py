"""Where a scorer puts impostors, so that the scores of scorers trained on different data can be set side by side."""

from dataclasses import dataclass

from twinvox.arrays import Array
from twinvox.backend.samples import cohort_of
from twinvox.backend.scorer import Scorer
from twinvox.data.training import Training


@dataclass(frozen=True)
class ImpostorScale:
    mean: float
    deviation: float

    @staticmethod
    def of(scorer: Scorer, training: Training) -> "ImpostorScale":
        """Among the different speakers of the cohort. `training` is what the scorer was fitted on."""
        if scorer.is_normalised:
            return ImpostorScale(0, 1)
        cohort = cohort_of(training)
        different = cohort.speakers[:, None] != cohort.speakers
        scores = scorer.compare(cohort.embeddings, cohort.embeddings)[different]
        return ImpostorScale(float(scores.mean()), max(float(scores.std()), 1e-9))

    def standardise(self, scores: Array) -> Array:
        return (scores - self.mean) / self.deviation

    def restore(self, standardised: Array) -> Array:
        return self.mean + self.deviation * standardised
