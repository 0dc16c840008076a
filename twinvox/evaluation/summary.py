"""All the figures of one system on one list of trials, and the comparison of two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.evaluation.bootstrap import interval, resampled_eer, resampled_min_cllr, resampled_min_dcf, speaker_draws
from twinvox.evaluation.metrics import COSTS, DEFAULT_COST, Roc
from twinvox.evaluation.rates import MIN_FALSE_ACCEPTS

USUAL_RATES = (0.1, 0.05, 0.01, 0.001, 0.0001)
Row = dict[str, object]


@dataclass(frozen=True)
class Estimate:
    """A figure with its value in each resample of the speakers. Differences pair the resamples."""

    value: float
    resampled: Array

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.resampled - other.resampled)

    def __str__(self) -> str:
        return format(self)

    def __format__(self, spec: str) -> str:
        spec, (low, high) = spec or ".2f", self.bounds
        return f"{self.value:{spec}} ({low:{spec}} to {high:{spec}})"

    @staticmethod
    def mean(estimates: Sequence["Estimate"]) -> "Estimate":
        return Estimate(float(np.mean([e.value for e in estimates])), np.mean([e.resampled for e in estimates], axis=0))

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = interval(self.resampled)
        return min(float(low), self.value), max(float(high), self.value)

    def columns(self, name: str) -> Row:
        return dict(
            zip((name, f"{name}_low", f"{name}_high"), np.round([self.value, *self.bounds], 3).tolist(), strict=True)
        )

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval lies on that side of zero; else 0."""
        low, high = self.bounds
        return (low > 0) - (high < 0)


def eer_percent(scores: Array, target: Array, speakers: tuple[Array, Array], roc: Roc | None = None) -> Estimate:
    roc = roc or Roc(scores, target)
    return Estimate(100 * roc.eer, 100 * resampled_eer(roc, scores, target, speakers))


def min_dcf(scores: Array, target: Array, speakers: tuple[Array, Array]) -> Estimate:
    roc = Roc(scores, target)
    return Estimate(roc.min_dcf(DEFAULT_COST), resampled_min_dcf(roc, scores, target, speakers, DEFAULT_COST))


def min_cllr(scores: Array, target: Array, speakers: tuple[Array, Array]) -> Estimate:
    roc = Roc(scores, target)
    return Estimate(roc.min_cllr, resampled_min_cllr(roc, scores, target, speakers))


def mean_over_speakers(values: Array, speakers: Array, rows: Array) -> Estimate:
    """The mean of `values[rows]`."""
    draws = speaker_draws(speakers.max() + 1)
    sums, counts = (np.bincount(speakers, weights, len(draws)) @ draws for weights in (values * rows, rows))
    return Estimate(float(values[rows].mean()), sums / np.where(counts, counts, np.nan))


def cost_columns(roc: Roc) -> Row:
    figures = {name: roc.min_dcf(cost) for name, cost in COSTS.items()}
    figures |= {"act_dcf": roc.actual_dcf(DEFAULT_COST), "cllr": roc.cllr, "min_cllr": roc.min_cllr}
    counts: Row = {"targets": len(roc.targets), "nontargets": len(roc.nontargets)}
    return {**{name: round(value, 4) for name, value in figures.items()}, **counts}


def threshold_rows(roc: Roc) -> Iterator[Row]:
    """The lowest threshold that keeps to each usual false-accept rate, where enough false accepts show it."""
    for rate in USUAL_RATES:
        if (allowed := int(rate * len(roc.nontargets))) >= MIN_FALSE_ACCEPTS:
            threshold = (np.floor(float(roc.nontargets[-allowed - 1]) * 1000) + 1) / 1000
            missed, rejected = (np.searchsorted(s, threshold) / len(s) for s in (roc.targets, roc.nontargets))
            rates = {"false_accept_percent": 100 * (1 - rejected), "false_reject_percent": 100 * missed}
            yield Row(threshold=float(threshold)) | {name: round(float(value), 3) for name, value in rates.items()}


def curves(roc: Roc) -> dict[str, list[float]]:
    """Enough of the error curve and of the scores' distributions to draw them."""
    points = np.unique(np.geomspace(1, len(roc.miss), 400).astype(int) - 1)
    points = np.union1d(points, len(roc.miss) - 1 - points)
    low, high = roc.nontargets[len(roc.nontargets) // 1000], roc.targets[-1 - len(roc.targets) // 1000]
    edges = np.linspace(min(low, roc.targets[0]), max(high, low + 1e-3), 61)
    shares = {
        name: np.diff(np.searchsorted(s, edges.astype(s.dtype))) / len(s)
        for name, s in (("targets", roc.targets), ("nontargets", roc.nontargets))
    }
    arrays = {"miss": roc.miss[points], "false_accept": roc.false_accept[points], "edges": edges, **shares}
    return {name: array.tolist() for name, array in arrays.items()}
