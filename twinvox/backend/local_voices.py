"""Measure a place's lift on other voices from there, which need no labels.

Each side of a trial is scored against them. Its highest scores are those of strangers who are like it, and the lift is
how far they lie above those of the development trials.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.scorer import Side
from twinvox.backend.scorers.calibrated import Calibrated
from twinvox.backend.strangers import Strangers
from twinvox.data.embeddings import Embeddings
from twinvox.evaluation.rates import Rates
from twinvox.groups import off_diagonal

MIN_VOICES = 10
NEAREST_SHARE, FEWEST_NEAREST, MOST_NEAREST = 0.25, 3, 5
# In strangers' deviations:
ENROLMENT_NOISE = 0.5  # an enrolment that stands out by more is from a place that only some of the voices share
SLACK = 0.15  # taking off each test's own level narrows strangers' scores, so fewer of them pass


@dataclass(frozen=True)
class LocalVoices:
    scorer: Calibrated
    rates: Rates
    voices: Embeddings  # each of its models is one voice

    @cached_property
    def _side(self) -> Side:
        return self.scorer.scorer.prepare(self.voices)

    @cached_property
    def _seconds(self) -> float:
        return float(np.median(self.voices.group_seconds))

    def _strangers(self, enrol_seconds: float, test_seconds: float) -> Strangers:
        return Strangers(self.rates, self.scorer.calibration, (enrol_seconds, test_seconds))

    def _excess(self, scores: Array, seconds: float) -> float:
        """Of sides that last `seconds`, over what is usual; `scores` is (sides, voices).

        It is in strangers' deviations, which differ from one pairing of durations to another.
        """
        voices = scores.shape[1]
        nearest = int(np.clip(round(NEAREST_SHARE * voices), FEWEST_NEAREST, MOST_NEAREST))
        usual = self._strangers(self._seconds, seconds)
        return float(np.sort(scores)[:, -nearest:].mean() - usual.mean_of_nearest(nearest, voices)) / usual.deviation

    @cached_property
    def _own_excess(self) -> float:
        """Of the voices among themselves. It also holds for a speaker who has no like among them, as the only woman."""
        return self._excess(off_diagonal(self.scorer.scorer.score(self._side, self._side)), self._seconds)

    def lift(self, sides: tuple[Side, Side], seconds: tuple[float, float], others: Array) -> float:
        """Of one trial's uncalibrated score, and never negative. `others` marks all voices but the claimed speaker."""
        enrol, test = (
            self._excess(self.scorer.scorer.score(self._side, side)[others].T, own)
            for side, own in zip(sides, seconds, strict=True)
        )
        excess = (max(self._own_excess, enrol - ENROLMENT_NOISE) + test) / 2
        return max(0.0, excess - SLACK) * self._strangers(*seconds).deviation
