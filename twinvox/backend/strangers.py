"""Where a model expects strangers to score. A place of use lifts them above that, by what their recordings share."""

from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.calibration import Calibration, duration_terms
from twinvox.evaluation.rates import Rates

SAME_SEX_SHARE = 0.5  # of a place's pairs of voices. Where it is more, the lift comes out too high, which is safe
ONE_AND_TWO_DEVIATIONS = np.array([0.159, 0.023])  # the shares of a Gaussian that lie above them
DURATION_RIDGE = 1e-3


def duration_trend(terms: Array, values: Array) -> Array:
    """The slopes of `values` against (rows, terms), by least squares. They are 0 where the terms hardly vary."""
    centred = terms - terms.mean(axis=0)
    return np.linalg.solve(centred.T @ centred + DURATION_RIDGE * np.eye(terms.shape[1]), centred.T @ values)


@dataclass(frozen=True)
class Strangers:
    """The development trials' impostors at any two durations, on the scale of the uncalibrated scores."""

    rates: Rates
    calibration: Calibration
    seconds: tuple[float, float]

    def passed_by_each(self, shares: Array) -> Array:
        """The score that each share of them reach: a plane through the pairings of durations that were measured."""
        measured = np.array(
            [self.calibration.score_for(c.thresholds_for(shares), *c.seconds) for c in self.rates.cells]
        )
        seconds = np.vstack([self.rates.seconds, self.seconds])
        terms = np.column_stack(duration_terms(self.calibration.shortness, *seconds.T)[1:3])
        return measured.mean(axis=0) + (terms[-1] - terms[:-1].mean(axis=0)) @ duration_trend(terms[:-1], measured)

    def passed_by(self, share: float) -> float:
        return self.passed_by_each(np.array([share])).item()

    @property
    def deviation(self) -> float:
        """Of the upper tail, where thresholds lie."""
        return max(np.diff(self.passed_by_each(ONE_AND_TWO_DEVIATIONS)).item(), 1e-9)

    def mean_of_nearest(self, nearest: int, voices: int) -> float:
        """What the highest scores against that many voices of both sexes average, by Blom's order statistics."""
        shares = (np.arange(1, nearest + 1) - 0.375) / (SAME_SEX_SHARE * voices + 0.25)
        return float(self.passed_by_each(shares).mean())


def upper_tail(scores: Array, share: float) -> float:
    """The score that this share of the same-sex pairs reach, where `scores` has pairs of either kind."""
    return float(np.quantile(scores, 1 - SAME_SEX_SHARE * share))
