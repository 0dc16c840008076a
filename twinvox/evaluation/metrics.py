"""Error rates and costs. A trial is accepted when its score is at or above the threshold."""

from dataclasses import dataclass

import numpy as np
import scipy

from twinvox.arrays import Array


@dataclass(frozen=True)
class Cost:
    prior: float
    miss: float = 1.0
    false_accept: float = 1.0

    @property
    def threshold(self) -> float:
        """The log likelihood ratio at which accepting and rejecting cost the same."""
        return float(np.log(self.false_accept * (1 - self.prior) / (self.miss * self.prior)))

    def of(self, miss: Array, false_accept: Array) -> Array:
        """Normalised, so that the better of always and never accepting costs 1."""
        weights = self.miss * self.prior, self.false_accept * (1 - self.prior)
        return (weights[0] * miss + weights[1] * false_accept) / min(weights)


DEFAULT_COST = Cost(0.01)
COSTS = {"min_dcf": DEFAULT_COST, "min_dcf_sre08": Cost(0.01, miss=10), "min_dcf_sre10": Cost(0.001)}


def crossing(miss: Array, false_accept: Array) -> Array:
    """Where two curves meet along their last axis, by linear interpolation. `miss` rises from 0 to 1."""
    gap = miss - false_accept
    after = np.argmax(gap >= 0, axis=-1)[..., None]
    (gap0, gap1), (miss0, miss1) = ([np.take_along_axis(x, after - k, -1)[..., 0] for k in (1, 0)] for x in (gap, miss))
    return miss0 + (miss1 - miss0) * gap0 / (gap0 - gap1)


def min_cllr_of(miss: Array, false_accept: Array) -> float:
    """From an error curve along which `miss` rises from 0 to 1."""
    targets, nontargets = np.diff(miss), -np.diff(false_accept)
    shares = targets + nontargets
    targets, shares = targets[shares > 0], shares[shares > 0]  # the fit takes no weight of 0
    posterior = scipy.optimize.isotonic_regression(targets / shares, weights=shares).x
    posterior = posterior.clip(0, 1)  # against rounding
    entropy = scipy.special.entr(posterior) + scipy.special.entr(1 - posterior)
    return float(shares @ entropy / (2 * np.log(2)))


class Roc:
    """The corners of the error curve, which all lie at target scores."""

    def __init__(self, scores: Array, target: Array) -> None:
        self.targets, self.nontargets = np.sort(scores[target]), np.sort(scores[~target])
        corners = np.unique(self.targets)

        def share_below(sorted_scores: Array) -> Array:
            counts = np.column_stack([np.searchsorted(sorted_scores, corners, side) for side in ("left", "right")])
            return np.concatenate([[0], counts.ravel() / len(sorted_scores), [1]])

        self.miss, self.false_accept = share_below(self.targets), 1 - share_below(self.nontargets)

    @property
    def eer(self) -> float:
        return float(crossing(self.miss, self.false_accept))

    def min_dcf(self, cost: Cost) -> float:
        return float(cost.of(self.miss, self.false_accept).min())

    def actual_dcf(self, cost: Cost) -> float:
        miss, rejected = (
            np.searchsorted(s, np.array(cost.threshold)) / len(s) for s in (self.targets, self.nontargets)
        )
        return float(cost.of(miss, 1 - rejected))

    @property
    def cllr(self) -> float:
        """The cost, in bits, of taking the scores for log likelihood ratios."""
        losses = (np.maximum(s, 0) + np.log1p(np.exp(-np.abs(s))) for s in (-self.targets, self.nontargets))
        return float(sum(loss.mean(dtype=float) for loss in losses) / (2 * np.log(2)))

    @property
    def min_cllr(self) -> float:
        """Cllr after the best monotonic mapping of the scores."""
        return min_cllr_of(self.miss, self.false_accept)
