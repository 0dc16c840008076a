"""How a candidate did on the development trials, and when that is enough to prefer it to another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.calibration import Calibration
from twinvox.backend.held_out import HeldOutTrials
from twinvox.evaluation.metrics import DEFAULT_COST
from twinvox.evaluation.summary import Estimate, mean_over_speakers
from twinvox.groups import number

MIN_GAIN, MIN_GAIN_BITS = 0.02, 1e-3


@dataclass(frozen=True)
class Showing:
    trials: HeldOutTrials
    scores: Array

    @cached_property
    def cost(self) -> float:
        return self.trials.cost(self.scores)

    @cached_property
    def min_dcf(self) -> float:
        return float(np.mean([roc.min_dcf(DEFAULT_COST) for roc in self.trials.rocs(self.scores)]))

    @cached_property
    def cllr(self) -> Estimate:
        """Once calibrated, in nats, with the enrolled speakers resampled."""
        trials, target, (enrol_seconds, test_seconds) = self.trials, self.trials.target, self.trials.seconds.T
        llr = Calibration.fit(self.scores, target, enrol_seconds, test_seconds)(
            self.scores, enrol_seconds, test_seconds
        )
        losses, speakers = np.logaddexp(0, np.where(target, -llr, llr)), number(trials.row_person[trials.pairs[:, 0]])
        return Estimate.mean([mean_over_speakers(losses, speakers, rows) for rows in (target, ~target)])

    def leads(self, other: "Showing") -> bool:
        """By a share of the cost, and then by an amount, so that trials with no errors left decide nothing."""
        return self.cost < (1 - MIN_GAIN) * other.cost - MIN_GAIN_BITS

    def is_proven_against(self, other: "Showing") -> bool:
        """Its lead is not paid for at strict thresholds, and does not rest on a few speakers."""
        return self.leads(other) and self.min_dcf <= other.min_dcf and (other.cllr - self.cllr).sign > 0
