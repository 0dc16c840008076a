"""From scores to log likelihood ratios: a line whose slope and offset depend on both sides' durations, with a floor.

A few same-speaker trials, such as those across very different channels, score like impostors. If their share is ε,
the ratio is ε + (1 - ε) exp(line), so no low score is taken for overwhelming evidence.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import scipy

from twinvox.arrays import Array

RIDGE, FIRM_RIDGE = 1e-5, 1e-3  # the firm one is for trials that say little of how duration matters
OUTLIER_SHARES = (1e-4, 0.003, 0.01, 0.03)
MOST_TRIALS = 50_000  # of each class
# Impostors score higher against a longer enrolment, so the trend is followed this far past the longest in development.
REACH_FACTOR, REACH_SECONDS = 3, 120
LEAST_SLOPE = 0.1  # of the typical one, whatever the durations


def _floored(line: Array, share: float) -> Array:
    return np.logaddexp(line + np.log1p(-share), np.log(share)) if share else line


class _Cllr:
    """Of the ratios that `features @ weights` gives, in nats, with a ridge on the weights."""

    def __init__(self, features: Array, target: Array, ridge: Array, outlier_share: float) -> None:
        self._features, self._ridge, self._share = features, ridge, outlier_share
        targets, nontargets = target.sum(), (~target).sum()
        doubt = 1 / (min(targets, nontargets) + 2)  # Platt's soft labels keep the weights finite with no overlap
        self._labels = np.where(target, 1 - doubt, doubt)
        self._importance = 0.5 / np.where(target, targets, nontargets)

    def _at(self, weights: Array) -> tuple[Array, Array, Array]:
        """For each trial: the log ratio, its posterior, and the log ratio's slope against the line."""
        line = self._features @ weights
        llr = _floored(line, self._share)
        return llr, scipy.special.expit(llr), (1 - self._share) * np.exp(line - llr)

    def _value_and_gradient(self, weights: Array) -> tuple[float, Array]:
        llr, posterior, slope = self._at(weights)
        value = self._importance @ (np.logaddexp(0, llr) - self._labels * llr) + self._ridge @ weights**2 / 2
        return value, (self._importance * (posterior - self._labels) * slope) @ self._features + self._ridge * weights

    def _curvature(self, weights: Array) -> Array:
        """Gauss-Newton's, which is never negative."""
        _, posterior, slope = self._at(weights)
        scales = self._importance * posterior * (1 - posterior) * slope**2
        return (self._features.T * scales) @ self._features + np.diag(self._ridge)

    def minimise(self, start: Array) -> tuple[float, Array]:
        options = {"gtol": 1e-6, "initial_trust_radius": 10}
        found = scipy.optimize.minimize(
            self._value_and_gradient, start, method="trust-exact", jac=True, hess=self._curvature, options=options
        )
        return found.fun, found.x


def _sample(target: Array) -> Array:
    return np.concatenate([rows[:: len(rows) // MOST_TRIALS + 1] for rows in map(np.flatnonzero, (target, ~target))])


def _shortness(seconds: Array) -> Array:
    """1/√seconds, as a vector's noise goes. It levels off, so that a longer recording than any seen is safe."""
    return 1 / np.sqrt(np.maximum(seconds, 0.5))


def _shortness_range(seconds: Array) -> Array:
    known = _shortness(seconds[~np.isnan(seconds)])
    if not len(known):
        return np.zeros(3)
    least, typical, greatest = np.quantile(known, [0.01, 0.5, 0.99])
    reach = _shortness(np.minimum(REACH_FACTOR / least**2, REACH_SECONDS))
    return np.array([min(least, reach), typical, greatest])


def _duration_terms(shortness: Array, enrol_seconds: Array, test_seconds: Array) -> list[Array]:
    """1, u, v and uv; u is the longer side's shortness and v the other's, both less the typical one."""
    least, typical, greatest = shortness
    enrol, test = (
        np.clip(np.nan_to_num(_shortness(seconds), nan=typical), least, greatest) - typical
        for seconds in (enrol_seconds, test_seconds)
    )
    u, v = np.minimum(enrol, test), np.maximum(enrol, test)
    return [np.ones_like(u), u, v, u * v]


@dataclass(frozen=True)
class Calibration:
    weights: Array  # (2, 4): offset and slope, over the duration terms
    shortness: Array  # least, typical and greatest that it follows; an unknown duration counts as typical
    outlier_share: float
    rescaling: Array = field(default_factory=lambda: np.array([0.0, 1.0]))  # offset and slope, from a user's own trials

    @property
    def typical_slope(self) -> float:
        return self.weights[1, 0]

    def __call__(self, scores: Array, enrol_seconds: Array, test_seconds: Array) -> Array:
        terms = _duration_terms(self.shortness, enrol_seconds, test_seconds)
        offset, slope = (sum(w * term for w, term in zip(row, terms, strict=True)) for row in self.weights)
        line = offset + np.maximum(slope, LEAST_SLOPE * self.typical_slope) * scores
        return self.rescaling[0] + self.rescaling[1] * _floored(line, self.outlier_share)

    @staticmethod
    def fit(
        scores: Array, target: Array, enrol_seconds: Array, test_seconds: Array, ridge: float = RIDGE
    ) -> "Calibration":
        rows = _sample(target)
        scores, target, seconds = scores[rows], target[rows], np.array([enrol_seconds[rows], test_seconds[rows]])
        shortness = _shortness_range(seconds)
        terms = np.column_stack(_duration_terms(shortness, *seconds))
        centre, spread = scores.mean(), max(scores.std(), 1e-12)
        features = np.hstack([terms, terms * ((scores - centre) / spread)[:, None]])
        ridges, weights, fits = ridge * np.tile([0.01, 1, 1, 1], 2), np.zeros(8), []
        for share in OUTLIER_SHARES:  # each starts from the one before
            cost, weights = _Cllr(features, target, ridges, share).minimise(weights)
            fits.append((cost, share, weights))
        _, share, weights = min(fits, key=lambda fit: fit[0])
        offset, slope = weights.reshape(2, 4)
        return Calibration(np.array([offset - slope * centre / spread, slope / spread]), shortness, share)

    def rescaled(self, offset: float, slope: float) -> "Calibration":
        return replace(self, rescaling=slope * self.rescaling + np.array([offset, 0]))


def rescaling(llr: Array, target: Array) -> Array:
    """The offset and slope that fit new trials. These seldom span enough durations to learn more."""
    rows = _sample(target)
    features = np.column_stack([np.ones(len(rows)), llr[rows]])
    return _Cllr(features, target[rows], np.full(2, RIDGE / 100), 0).minimise(np.zeros(2))[1]
