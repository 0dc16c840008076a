"""Intervals from resampling speakers. The same speakers always get the same resamples, so systems pair up."""

import functools

import numpy as np

from twinvox.arrays import Array, compiled
from twinvox.evaluation.metrics import Cost, Roc, crossing, min_cllr_of

RESAMPLES = 1000
THRESHOLDS = 127  # from each class of scores


@functools.lru_cache(maxsize=3)  # all the speakers, and those of each sex
def speaker_draws(count: int) -> Array:
    """(speakers, resamples): how often each is drawn."""
    rng, draws = np.random.default_rng(0), np.empty((count, RESAMPLES), np.uint8)
    for k in range(RESAMPLES):
        draws[:, k] = np.bincount(rng.integers(count, size=count), minlength=count)
    return draws


def thresholds_of(roc: Roc) -> Array:
    """Dense where errors of either kind are rare."""
    shares = np.geomspace(1e-6, 1, THRESHOLDS)
    picks = [scores[(shares * (len(scores) - 1)).astype(int)] for scores in (roc.targets, roc.nontargets[::-1])]
    return np.unique(np.concatenate(picks))


@compiled
def _weigh(scores: Array, edges: Array, target: Array, left: Array, right: Array, draws: Array, sums: Array) -> None:
    """Add each trial's weight in every resample to its bin. Runs of one left speaker share that speaker's factor."""
    bins, resamples = sums.shape[1:]
    run, touched = np.zeros((bins, resamples), np.int32), np.zeros(bins, np.bool_)
    for i in range(len(scores)):
        place, step = 0, (len(edges) + 1) // 2
        while step:  # a binary search with no branch to mispredict
            place += step * (edges[place + step - 1] <= scores[i])
            step //= 2
        if left[i] == right[i] or target[i]:
            sums[int(target[i]), place] += draws[left[i]]
        else:
            row, drawn = run[place], draws[right[i]]
            for k in range(resamples):
                row[k] += drawn[k]
            touched[place] = True
        if i + 1 == len(scores) or left[i + 1] != left[i]:
            for used in np.flatnonzero(touched):
                for k in range(resamples):
                    sums[0, used, k] += run[used, k] * draws[left[i], k]
                run[used], touched[used] = 0, False


def resampled_rates(
    scores: Array, target: Array, speakers: tuple[Array, Array], thresholds: Array
) -> tuple[Array, Array]:
    """Miss and false-accept rates, each (resamples, thresholds); NaN where a resample has no such trial.

    A speaker drawn twice counts twice, and a trial between two speakers counts the product of their draws.
    """
    left, right = speakers
    draws = speaker_draws(count := int(max(left.max(), right.max())) + 1)
    edges = np.full(2 * THRESHOLDS + 1, np.finfo(np.float32).max, np.float32)
    edges[: len(thresholds)] = thresholds
    order = np.argsort(left.astype(np.min_scalar_type(count)), kind="stable") if np.any(left[1:] < left[:-1]) else ...
    sums = np.zeros((2, len(edges) + 1, RESAMPLES))
    left, right = (side[order].astype(np.int32, copy=False) for side in (left, right))
    _weigh(scores[order].astype(np.float32, copy=False), edges, target[order], left, right, draws, sums)
    totals = np.cumsum(sums, axis=1, out=sums)[:, -1:]
    below = sums[:, : len(thresholds)] / np.where(totals, totals, np.nan)
    return below[1].T, 1 - below[0].T


def _resampled_curves(scores: Array, target: Array, speakers: tuple[Array, Array], thresholds: Array) -> list[Array]:
    """The rates, from accepting every trial to rejecting every one."""
    rates, ends = resampled_rates(scores, target, speakers, thresholds), ((0, 1), (1, 0))
    return [np.pad(own, ((0, 0), (1, 1)), constant_values=end) for own, end in zip(rates, ends, strict=True)]


def resampled_eer(roc: Roc, scores: Array, target: Array, speakers: tuple[Array, Array]) -> Array:
    miss, false_accept = _resampled_curves(scores, target, speakers, thresholds_of(roc))
    return np.where(np.isnan(miss + false_accept).any(axis=1), np.nan, crossing(miss, false_accept))


def resampled_min_dcf(roc: Roc, scores: Array, target: Array, speakers: tuple[Array, Array], cost: Cost) -> Array:
    just_above = np.nextafter(thresholds_of(roc).astype(np.float32), np.inf)  # the best lies just above an impostor
    return cost.of(*_resampled_curves(scores, target, speakers, just_above)).min(axis=1)


def resampled_min_cllr(roc: Roc, scores: Array, target: Array, speakers: tuple[Array, Array]) -> Array:
    curves = zip(*_resampled_curves(scores, target, speakers, thresholds_of(roc)), strict=True)
    return np.array([np.nan if np.isnan(curve).any() else min_cllr_of(*curve) for curve in curves])


def interval(resampled: Array) -> Array:
    """The central 95%, along the first axis."""
    return np.nanquantile(resampled, [0.025, 0.975], axis=0)
