"""The error rates to expect at a threshold, for each pairing of durations, and which rates the data can vouch for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twinvox.arrays import Array
from twinvox.evaluation.bootstrap import THRESHOLDS, interval, resampled_rates, thresholds_of
from twinvox.evaluation.metrics import Roc

SUPPORT_FACTOR = 3.0  # a false-accept rate is supported if its interval stays within this factor above it, and above 0
MIN_FALSE_ACCEPTS = 10
MIN_TARGETS = 10
SHORTER, LONGER = 1.25, 4  # the factors by which a trial may lie outside the measured durations
DURATION_BOUNDS = (4, 7, 15)  # seconds


@dataclass(frozen=True)
class Cell:
    """The trials of one pairing of durations. Rates are per threshold; `miss` is NaN where it was not measured."""

    seconds: Array  # the typical speech on the longer and the shorter side
    thresholds: Array
    false_accept: Array
    miss: Array
    lowest_supported: float

    def at(self, threshold: float) -> tuple[float, float]:
        """The false-accept and miss rates."""
        false_accept = np.interp(threshold, self.thresholds, self.false_accept)
        return float(false_accept), float(np.interp(threshold, self.thresholds, self.miss))

    def thresholds_for(self, false_accepts: Array) -> Array:
        return np.interp(-false_accepts, -self.false_accept, self.thresholds)

    def threshold_for(self, false_accept: float) -> float:
        return float(self.thresholds_for(np.array(false_accept)))


@dataclass(frozen=True)
class Rates:
    seconds: Array  # (cells, 2): the typical speech on the longer and the shorter side
    curves: Array  # (cells, 3, thresholds)
    lowest_supported: Array

    def save(self) -> dict[str, Array]:
        return {
            "rates.seconds": self.seconds,
            "rates.curves": self.curves,
            "rates.lowest_supported": self.lowest_supported,
        }

    @staticmethod
    def load(arrays: Mapping[str, Array]) -> "Rates":
        return Rates(arrays["rates.seconds"], arrays["rates.curves"], arrays["rates.lowest_supported"])

    @cached_property
    def cells(self) -> list[Cell]:
        rows = zip(self.seconds, self.curves, self.lowest_supported.tolist(), strict=True)
        return [Cell(seconds, curves[0], curves[1], curves[2], lowest) for seconds, curves, lowest in rows]

    def nearest(self, enrol_seconds: float, test_seconds: float) -> Cell:
        distances = np.nansum(np.log(self.seconds / _longer_first(enrol_seconds, test_seconds)) ** 2, axis=1)
        return self.cells[distances.argmin()]

    def covers(self, enrol_seconds: float, test_seconds: float) -> bool:
        """Whether trials of about these durations were measured. An unknown duration is taken to be a usual one."""
        pair = _longer_first(enrol_seconds, test_seconds)
        too_short, too_long = pair * SHORTER < self.seconds.min(axis=0), pair > LONGER * self.seconds.max(axis=0)
        return not (too_short | too_long).any()

    def without_misses(self) -> "Rates":
        return replace(self, curves=self.curves * np.array([1, 1, np.nan])[:, None])


def _longer_first(enrol_seconds: float, test_seconds: float) -> Array:
    return np.maximum(np.sort([enrol_seconds, test_seconds])[::-1], 0.5)


def _measure_cell(llr: Array, target: Array, speakers: tuple[Array, Array], misses: bool) -> tuple[Array, float]:
    roc = Roc(llr, target)
    thresholds = thresholds_of(roc)
    miss, rejected = (np.searchsorted(scores, thresholds) / len(scores) for scores in (roc.targets, roc.nontargets))
    false_accept = 1 - rejected
    low, high = interval(resampled_rates(llr, target, speakers, thresholds)[1])
    supported = (low > 0) & (high <= SUPPORT_FACTOR * false_accept)
    supported &= false_accept * len(roc.nontargets) >= MIN_FALSE_ACCEPTS
    lowest = false_accept[np.logical_and.accumulate(supported)].min(initial=1.0)
    curves = np.array([thresholds, false_accept, miss if misses and target.sum() >= MIN_TARGETS else miss * np.nan])
    return np.pad(curves, ((0, 0), (0, 2 * THRESHOLDS - len(thresholds))), mode="edge"), float(lowest)


def measure_rates(
    llr: Array, target: Array, speakers: tuple[Array, Array], seconds: Array, cells: Array, misses: bool
) -> Rates:
    """`seconds` is (trials, 2); `cells` groups trials of like durations; `misses`: the targets are fair ones."""
    llr, seconds = llr.astype(np.float32), np.sort(seconds, axis=1)[:, ::-1]
    members = [rows for cell in np.unique(cells) if 0 < target[rows := cells == cell].mean() < 1]
    members = members or [np.ones(len(llr), bool)]
    measured = [_measure_cell(llr[r], target[r], (speakers[0][r], speakers[1][r]), misses) for r in members]
    typical = np.array([np.median(seconds[rows], axis=0) for rows in members])
    return Rates(np.maximum(typical, 0.5), *map(np.array, zip(*measured, strict=True)))


def duration_cells(seconds: Array) -> Array:
    """Group (trials, 2) durations by DURATION_BOUNDS, whichever side is which."""
    classes = np.sort(np.digitize(seconds, DURATION_BOUNDS), axis=1)
    return classes[:, 0] * 4 + classes[:, 1]
