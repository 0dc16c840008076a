"""From scores to log likelihood ratios: a line whose slope and offset depend on both sides' durations, with a floor.

A few same-speaker trials, such as those across very different channels, score like impostors. If their share is ε,
the ratio is ε + (1 - ε) exp(line), so no low score is taken for overwhelming evidence.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from twinvox.arrays import Array

RIDGE = 1e-5
NEWTON_STEPS = 30
OUTLIER_SHARES = (1e-4, 0.003, 0.01, 0.03)
MOST_TRIALS = 50_000  # of each class


def _floored(line: Array, share: float | Array) -> Array:
    return np.logaddexp(line + np.log1p(-share), np.log(share)) if share else line


def _minimise_cllr(features: Array, target: Array, ridge: Array, share: float, weights: Array) -> tuple[float, Array]:
    """Gauss-Newton from `weights`. Platt's soft labels keep them finite when the classes do not overlap."""
    doubt = 1 / (min(target.sum(), (~target).sum()) + 2)
    labels, importance = np.where(target, 1 - doubt, doubt), 0.5 / np.where(target, target.sum(), (~target).sum())

    def cost(weights: Array) -> float:
        llr = _floored(features @ weights, share)
        return float(importance @ (np.logaddexp(0, llr) - labels * llr) + ridge @ weights**2 / 2)

    now = cost(weights)
    for _ in range(NEWTON_STEPS):
        llr = _floored(line := features @ weights, share)
        posterior, slopes = 0.5 + 0.5 * np.tanh(llr / 2), features.T * (np.exp(line - llr) * (1 - share))
        curvature = (slopes * (importance * posterior * (1 - posterior))) @ slopes.T + np.diag(ridge)
        step = np.linalg.solve(curvature, slopes @ (importance * (posterior - labels)) + ridge * weights)
        while (after := cost(weights - step)) > now + 1e-12:
            step /= 2
        weights, now, gain = weights - step, after, now - after
        if gain < 1e-8:
            break
    return now, weights


def _sample(target: Array) -> Array:
    return np.concatenate([rows[:: len(rows) // MOST_TRIALS + 1] for rows in map(np.flatnonzero, (target, ~target))])


def _shortness(seconds: Array) -> Array:
    """1/√seconds, as a vector's noise goes. It levels off, so that a longer recording than any seen is safe."""
    return 1 / np.sqrt(np.maximum(seconds, 0.5))


@dataclass(frozen=True)
class Calibration:
    weights: Array  # (2, 4): offset and slope, over 1, u, v, uv; u is the longer side's shortness, v the other's
    shortness: Array  # least, typical and greatest in training; an unknown duration counts as typical
    outlier_share: Array
    rescaling: Array = field(default_factory=lambda: np.array([0.0, 1.0]))  # offset and slope, from a user's own trials

    def _terms(self, enrol_seconds: Array, test_seconds: Array) -> list[Array]:
        least, typical, greatest = self.shortness
        e, t = (
            np.clip(np.nan_to_num(_shortness(s), nan=typical), least, greatest) for s in (enrol_seconds, test_seconds)
        )
        u, v = np.minimum(e, t) - typical, np.maximum(e, t) - typical
        return [np.ones_like(u), u, v, u * v]

    def __call__(self, scores: Array, enrol_seconds: Array, test_seconds: Array) -> Array:
        terms = self._terms(enrol_seconds, test_seconds)
        offset, slope = (sum(w * term for w, term in zip(row, terms, strict=True)) for row in self.weights)
        line = offset + np.maximum(slope, self.weights[1, 0] / 10) * scores
        return self.rescaling[0] + self.rescaling[1] * _floored(line, self.outlier_share)

    @staticmethod
    def fit(scores: Array, target: Array, enrol_seconds: Array, test_seconds: Array) -> "Calibration":
        rows = _sample(target)
        known = _shortness(np.concatenate([enrol_seconds[rows], test_seconds[rows]]))
        known = known[~np.isnan(known)]
        shortness = np.quantile(known, [0.01, 0.5, 0.99]) if len(known) else np.zeros(3)
        terms = np.column_stack(
            Calibration(np.zeros(0), shortness, np.zeros(0))._terms(enrol_seconds[rows], test_seconds[rows])
        )
        centre, spread = scores[rows].mean(), max(scores[rows].std(), 1e-12)
        features = np.hstack([terms, terms * ((scores[rows] - centre) / spread)[:, None]])
        ridge, weights, fits = RIDGE * np.tile([0.01, 1, 1, 1], 2), np.zeros(8), []
        for share in OUTLIER_SHARES:
            cost, weights = _minimise_cllr(features, target[rows], ridge, share, weights)
            fits.append((cost, share, weights))
        _, share, weights = min(fits, key=lambda fit: fit[0])
        offset, slope = weights.reshape(2, 4)
        return Calibration(np.array([offset - slope * centre / spread, slope / spread]), shortness, np.array(share))

    def rescaled(self, offset: float, slope: float) -> "Calibration":
        return replace(self, rescaling=slope * self.rescaling + np.array([offset, 0]))


def rescaling(llr: Array, target: Array) -> Array:
    """The offset and slope that fit new trials. These seldom span enough durations to learn more."""
    rows = _sample(target)
    features = np.column_stack([np.ones(len(rows)), llr[rows]])
    return _minimise_cllr(features, target[rows], np.full(2, RIDGE / 100), 0, np.zeros(2))[1]
