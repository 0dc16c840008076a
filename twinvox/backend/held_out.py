"""The development trials as one list, and what is learnt from a system's scores on them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.calibration import FIRM_RIDGE, RIDGE, Calibration
from twinvox.errors import UnsupportedError
from twinvox.evaluation.metrics import Roc
from twinvox.evaluation.rates import Rates, duration_cells, measure_rates
from twinvox.evaluation.summary import Estimate, min_cllr
from twinvox.groups import number

FEW_SPEAKERS = 30  # among fewer, what seems an effect of duration is mostly that of one or two voices
# In another recording a target keeps a Beta(3.5, 1) share of its lead over impostors: 0.78, give or take 0.18.
# That is about what libri's training readers keep.
KEPT_LEAD_SHAPE = 3.5
UNHEARD_SHIFT = -0.5  # strangers whom the UBM has not heard get higher log ratios than those whom it has


@dataclass(frozen=True)
class HeldOutTrials:
    pairs: Array  # (trials, 2): the enrolment's and the test's row in the training set
    target: Array
    same_recording: bool  # the two sides of a target share their recording, which flatters

    # For each row of the training set:
    row_seconds: Array
    row_nominal: Array
    row_person: Array

    def take(self, lines: Array) -> "HeldOutTrials":
        return replace(self, pairs=self.pairs[lines], target=self.target[lines])

    @cached_property
    def seconds(self) -> Array:
        return self.row_seconds[self.pairs]

    @property
    def target_speakers(self) -> int:
        return len(np.unique(self.row_person[self.pairs[self.target, 0]]))

    @cached_property
    def _cells(self) -> Array:
        return duration_cells(self.row_nominal[self.pairs])

    @cached_property
    def _trials_by_duration(self) -> list[Array]:
        groups = [np.flatnonzero(self._cells == cell) for cell in np.unique(self._cells)]
        return [rows for rows in groups if 0 < self.target[rows].mean() < 1] or [np.arange(len(self.target))]

    def rocs(self, scores: Array) -> list[Roc]:
        """One for each pairing of durations."""
        return [Roc(scores[rows], self.target[rows]) for rows in self._trials_by_duration]

    def cost(self, scores: Array) -> float:
        """Their mean minCllr."""
        return float(np.mean([roc.min_cllr for roc in self.rocs(scores)]))

    def resampled_cost(self, scores: Array) -> Estimate:
        enrolled, tested = number(self.row_person[self.pairs].ravel()).reshape(-1, 2).T
        groups = self._trials_by_duration
        return Estimate.mean([min_cllr(scores[r], self.target[r], (enrolled[r], tested[r])) for r in groups])

    def _as_across_recordings(self, scores: Array) -> Array:
        """Targets from one recording, lowered to where those from two would lie."""
        lowered, rng = scores.copy(), np.random.default_rng(0)
        for rows in self._trials_by_duration:
            targets, usual = rows[self.target[rows]], scores[rows[~self.target[rows]]].mean()
            lowered[targets] = usual + rng.beta(KEPT_LEAD_SHAPE, 1, len(targets)) * (scores[targets] - usual)
        return lowered

    def calibration(self, scores: Array, by_duration: bool, fair_impostors: bool) -> Calibration:
        """Poor targets are allowed for only beside fair impostors. Beside low ones, that would let strangers in."""
        has_poor_targets = self.same_recording or self.target_speakers < FEW_SPEAKERS
        scores = self._as_across_recordings(scores) if fair_impostors and self.same_recording else scores
        seconds = self.seconds if by_duration else np.full_like(self.seconds, np.nan)
        ridge = FIRM_RIDGE if fair_impostors and has_poor_targets else RIDGE
        calibration = Calibration.fit(scores, self.target, seconds[:, 0], seconds[:, 1], ridge)
        if calibration.typical_slope <= 0:
            raise UnsupportedError("held-out speakers are told apart no better than by chance; check the labels")
        return calibration.for_new_speakers(0 if fair_impostors else UNHEARD_SHIFT)

    def rates(self, llr: Array) -> Rates:
        enrolled, tested = self.row_person[self.pairs].T
        return measure_rates(llr, self.target, (enrolled, tested), self.seconds, self._cells, not self.same_recording)

    def save(self) -> dict[str, Array]:
        return {
            "trials": np.column_stack([self.pairs, self.target]),
            "rows": np.array([self.row_seconds, self.row_nominal, self.row_person]),
            "same_recording": np.array(self.same_recording),
        }

    @staticmethod
    def load(arrays: Mapping[str, Array]) -> "HeldOutTrials":
        trials, (seconds, nominal, person) = arrays["trials"].astype(int), arrays["rows"]
        same_recording = bool(arrays["same_recording"])
        return HeldOutTrials(trials[:, :2], trials[:, 2] > 0, same_recording, seconds, nominal, person.astype(int))
