"""From scores to log likelihood ratios: a line whose slope and offset depend on both sides' durations, with a floor.

A few same-speaker trials, such as those across very different channels, score like impostors. If their share is ε,
the ratio is ε + (1 - ε) exp(line), so no low score is taken for overwhelming evidence.
"""

import functools
from dataclasses import dataclass, field, replace

import numpy as np
import scipy

from twinvox.arrays import Array

RIDGE, FIRM_RIDGE = 1e-5, 1e-3  # the firm one is for trials that say little of how duration matters
OUTLIER_SHARES = (1e-4, 0.003, 0.01, 0.03)
HIGHEST_FLOOR = 0.01
MOST_TRIALS = 50_000  # of each class
# Impostors score higher against a longer enrolment, so the trend is followed this far past the longest in development.
REACH_FACTOR, REACH_SECONDS = 3, 120
LEAST_SLOPE = 0.1  # of the typical one, whatever the durations
JUST_ABOVE = 1e-5  # rates keep their thresholds in float32
Values = Array | float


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
        self._last_at = functools.lru_cache(maxsize=1)(self._at)  # the curvature is wanted where the value just was

    def _at(self, weights: tuple[float, ...]) -> tuple[Array, Array, Array]:
        """For each trial: the log ratio, its posterior, and the log ratio's slope against the line."""
        line = self._features @ weights
        llr = _floored(line, self._share)
        return llr, scipy.special.expit(llr), (1 - self._share) * np.exp(line - llr)

    def _value_and_gradient(self, weights: Array) -> tuple[float, Array]:
        llr, posterior, slope = self._last_at(tuple(weights))
        value = self._importance @ (np.logaddexp(0, llr) - self._labels * llr) + self._ridge @ weights**2 / 2
        return value, (self._importance * (posterior - self._labels) * slope) @ self._features + self._ridge * weights

    def _curvature(self, weights: Array) -> Array:
        """Gauss-Newton's, which is never negative."""
        _, posterior, slope = self._last_at(tuple(weights))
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


def _shortness(seconds: Values) -> Array:
    """1/√seconds, as a vector's noise goes. It levels off, so that a longer recording than any seen is safe."""
    return 1 / np.sqrt(np.maximum(seconds, 0.5))


def shortness_range(seconds: Array) -> Array:
    known = _shortness(seconds[~np.isnan(seconds)])
    if not len(known):
        return np.zeros(3)
    least, typical, greatest = np.quantile(known, [0.01, 0.5, 0.99])
    reach = _shortness(np.minimum(REACH_FACTOR / least**2, REACH_SECONDS))
    return np.array([min(least, reach), typical, greatest])


def duration_terms(shortness: Array, enrol_seconds: Values, test_seconds: Values) -> list[Array]:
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

    @property
    def is_rescaled(self) -> bool:
        return self.rescaling.tolist() != [0, 1]

    def _line(self, enrol_seconds: Values, test_seconds: Values) -> tuple[Array, Array]:
        terms = duration_terms(self.shortness, enrol_seconds, test_seconds)
        offset, slope = (sum(w * term for w, term in zip(row, terms, strict=True)) for row in self.weights)
        return np.asarray(offset), np.maximum(slope, LEAST_SLOPE * self.typical_slope)

    def __call__(self, scores: Values, enrol_seconds: Values, test_seconds: Values) -> Array:
        offset, slope = self._line(enrol_seconds, test_seconds)
        return self.rescaling[0] + self.rescaling[1] * _floored(offset + slope * scores, self.outlier_share)

    def score_for(self, llr: Values, enrol_seconds: Values, test_seconds: Values) -> Array:
        """The inverse. For a ratio at the floor or below it, the score from which the floor can just be told."""
        (offset, slope), share = self._line(enrol_seconds, test_seconds), self.outlier_share
        floored = np.maximum((llr - self.rescaling[0]) / self.rescaling[1], np.log(share) + JUST_ABOVE)
        line = floored + np.log1p(-np.exp(np.log(share) - floored)) - np.log1p(-share)
        return (line - offset) / slope

    def lifted(self, llr: float, lift: float, enrol_seconds: float, test_seconds: float) -> float:
        """The log ratio of a score that is higher by `lift`. One below the floor, which every score passes, stays."""
        if llr < self(-np.inf, enrol_seconds, test_seconds):
            return llr
        return float(self(self.score_for(llr, enrol_seconds, test_seconds) + lift, enrol_seconds, test_seconds))

    @staticmethod
    def fit(
        scores: Array, target: Array, enrol_seconds: Array, test_seconds: Array, ridge: float = RIDGE
    ) -> "Calibration":
        rows = _sample(target)
        scores, target, seconds = scores[rows], target[rows], np.array([enrol_seconds[rows], test_seconds[rows]])
        shortness = shortness_range(seconds)
        terms = np.column_stack(duration_terms(shortness, *seconds))
        centre, spread = scores.mean(), max(scores.std(), 1e-12)
        features = np.hstack([terms, terms * ((scores - centre) / spread)[:, None]])
        ridges, weights, fits = ridge * np.tile([0.01, 1, 1, 1], 2), np.zeros(8), []
        for share in OUTLIER_SHARES:  # each starts from the one before
            cost, weights = _Cllr(features, target, ridges, share).minimise(weights)
            fits.append((cost, share, weights))
        _, share, weights = min(fits, key=lambda fit: fit[0])
        offset, slope = weights.reshape(2, 4)
        return Calibration(np.array([offset - slope * centre / spread, slope / spread]), shortness, share)

    def for_new_speakers(self, shift: float) -> "Calibration":
        """The fit allows for all the outliers that it met. Most speakers give fewer, so the floor does not.

        `shift` is added to the longest trials' ratios, and fades to nothing as the shorter side nears the shortest.
        """
        weights, (least, typical, greatest) = self.weights.copy(), self.shortness
        if greatest > least:
            weights[0, [0, 2]] += shift * np.array([greatest - typical, -1]) / (greatest - least)
        return replace(self, weights=weights, outlier_share=min(self.outlier_share, HIGHEST_FLOOR))

    def rescaled(self, offset: float, slope: float) -> "Calibration":
        return replace(self, rescaling=slope * self.rescaling + np.array([offset, 0]))


def rescaling(llr: Array, target: Array) -> Array:
    """The offset and slope that fit new trials. These seldom span enough durations to learn more."""
    rows = _sample(target)
    features = np.column_stack([np.ones(len(rows)), llr[rows]])
    return _Cllr(features, target[rows], np.full(2, RIDGE / 100), 0).minimise(np.zeros(2))[1]
