"""How a candidate did on the development trials, and when that is enough to prefer it to another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.held_out import HeldOutTrials
from twinvox.evaluation.metrics import DEFAULT_COST
from twinvox.evaluation.summary import Estimate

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
    def resampled_cost(self) -> Estimate:
        return self.trials.resampled_cost(self.scores)

    def leads(self, other: "Showing") -> bool:
        """By a share of the cost, and then by an amount, so that trials with no errors left decide nothing."""
        return self.cost < (1 - MIN_GAIN) * other.cost - MIN_GAIN_BITS

    def is_proven_against(self, other: "Showing") -> bool:
        """Its lead is not paid for at strict thresholds, and does not rest on a few speakers."""
        if not self.leads(other) or self.min_dcf > other.min_dcf:
            return False
        return (other.resampled_cost - self.resampled_cost).sign > 0
