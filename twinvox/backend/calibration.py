"""From scores to log likelihood ratios: a line whose slope and offset depend on both sides' durations."""

from dataclasses import dataclass, replace

import numpy as np

from twinvox.arrays import Array

RIDGE = 1e-4
NEWTON_STEPS = 50
MOST_TRIALS = 300_000  # of each class


def _logistic_regression(features: Array, target: Array, ridge: Array) -> Array:
    """Weights that minimise Cllr. Platt's soft labels keep them finite when the classes do not overlap."""
    counts = np.where(target, target.sum(), (~target).sum())
    doubt = 1 / (min(target.sum(), (~target).sum()) + 2)
    labels, share = np.where(target, 1 - doubt, doubt), 0.5 / counts

    def cost(weights: Array) -> float:
        llr = features @ weights
        return float(share @ (np.logaddexp(0, llr) - labels * llr) + ridge @ weights**2 / 2)

    weights = np.zeros(features.shape[1])
    for _ in range(NEWTON_STEPS):
        posterior = 0.5 + 0.5 * np.tanh(features @ weights / 2)
        curvature = (features.T * (share * posterior * (1 - posterior))) @ features + np.diag(ridge)
        step = np.linalg.solve(curvature, features.T @ (share * (posterior - labels)) + ridge * weights)
        now = cost(weights)
        while cost(weights - step) > now + 1e-12:
            step /= 2
        weights -= step
        if np.abs(step).max() < 1e-6:
            break
    return weights


def _sample(target: Array) -> Array:
    return np.concatenate([rows[:: len(rows) // MOST_TRIALS + 1] for rows in map(np.flatnonzero, (target, ~target))])


def _shortness(seconds: Array) -> Array:
    """1/√seconds, as a vector's noise goes. It levels off, so that a longer recording than any seen is safe."""
    return 1 / np.sqrt(np.maximum(seconds, 0.5))


@dataclass(frozen=True)
class Calibration:
    weights: Array  # (2, 4): offset and slope, over 1, u, v, uv, for the shortness u of the longer side and v of the other
    shortness: Array  # least, typical and greatest in training; an unknown duration counts as typical

    def _terms(self, enrol_seconds: Array, test_seconds: Array) -> list[Array]:
        least, typical, greatest = self.shortness
        e, t = (np.clip(np.nan_to_num(_shortness(s), nan=typical), least, greatest) for s in (enrol_seconds, test_seconds))
        u, v = np.minimum(e, t) - typical, np.maximum(e, t) - typical
        return [np.ones_like(u), u, v, u * v]

    def __call__(self, scores: Array, enrol_seconds: Array, test_seconds: Array) -> Array:
        terms = self._terms(enrol_seconds, test_seconds)
        offset, slope = (sum(w * term for w, term in zip(row, terms, strict=True)) for row in self.weights)
        return offset + np.maximum(slope, self.weights[1, 0] / 10) * scores

    @staticmethod
    def fit(scores: Array, target: Array, enrol_seconds: Array, test_seconds: Array) -> "Calibration":
        rows = _sample(target)
        known = _shortness(np.concatenate([enrol_seconds[rows], test_seconds[rows]]))
        known = known[~np.isnan(known)]
        blank = Calibration(np.zeros((2, 4)), np.quantile(known, [0.01, 0.5, 0.99]) if len(known) else np.zeros(3))
        terms = np.column_stack(blank._terms(enrol_seconds[rows], test_seconds[rows]))
        centre, spread = scores[rows].mean(), max(scores[rows].std(), 1e-12)
        features = np.hstack([terms, terms * ((scores[rows] - centre) / spread)[:, None]])
        ridge = RIDGE * np.tile([1e-3, 1e-1, 1e-1, 1e-1], 2)
        offset, slope = _logistic_regression(features, target[rows], ridge).reshape(2, 4)
        return replace(blank, weights=np.array([offset - slope * centre / spread, slope / spread]))

    def adjusted(self, llr: Array, target: Array) -> "Calibration":
        """Rescale to new trials. They seldom span enough durations to learn the duration terms again."""
        rows = _sample(target)
        features = np.column_stack([np.ones(len(rows)), llr[rows]])
        offset, slope = _logistic_regression(features, target[rows], np.full(2, RIDGE * 1e-3))
        return replace(self, weights=slope * self.weights + offset * np.eye(1, 8).reshape(2, 4))
