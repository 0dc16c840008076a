"""Adapt a scorer to a place, from the strangers' trials that its voices give among themselves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.calibration import Calibration, duration_terms, shortness_range
from twinvox.backend.scorer import Scorer
from twinvox.backend.scorers.calibrated import Calibrated
from twinvox.backend.scorers.localised import Localised
from twinvox.backend.scorers.pooled import pool
from twinvox.backend.strangers import Strangers, duration_trend, upper_tail
from twinvox.data.embeddings import Embeddings
from twinvox.evaluation.rates import Rates

SHOULDER, TAIL = 0.3, 0.05  # shares of same-sex strangers; ten voices still give a few pairs in the tail
TAIL_ERROR = 0.7  # deviations, for one voice: a few voices may be less like one another than later callers are
MIN_PAIRS = 80
MIN_EXPLAINED = 0.1  # of strangers' variance; for less, the average voice is not used


@dataclass(frozen=True)
class Cuts:
    """Of about one duration."""

    embeddings: Embeddings
    voices: Array

    @property
    def seconds(self) -> float:
        return float(np.median(self.embeddings.seconds))


@dataclass(frozen=True)
class _Pairing:
    """The strangers' trials between cuts of two durations."""

    seconds: tuple[float, float]
    scores: Array
    likeness: Array  # of each trial's test
    usual: Strangers


def _averages(voices: Embeddings) -> tuple[Embeddings, Embeddings]:
    """Of all the voices; and for each voice, of the others. Each counts as one recording of the usual length."""
    count, seconds = len(voices), np.median(voices.seconds)
    weights = np.vstack([np.ones(count) / count, (1 - np.eye(count)) / (count - 1)]).astype(np.float32)
    supervectors = None if voices.supervectors is None else weights @ np.asarray(voices.supervectors, np.float32)
    both = Embeddings(weights @ voices.vectors, np.full(count + 1, seconds), supervectors)
    return both.take(np.array([0])), both.take(np.arange(1, count + 1))


def _pairings(scorer: Calibrated, rates: Rates, lengths: Sequence[Cuts], others: Embeddings) -> list[_Pairing]:
    raw, found = scorer.scorer, []
    prepared = [(cuts, raw.prepare(cuts.embeddings.as_enrolment()), raw.prepare(cuts.embeddings)) for cuts in lengths]
    averages = raw.prepare(others.as_enrolment())
    for (longer, models, _), (shorter, _, tests) in combinations_with_replacement(prepared, 2):
        strangers = longer.voices[:, None] != shorter.voices
        if strangers.sum() >= MIN_PAIRS:
            likeness = raw.score(averages, tests)[shorter.voices, np.arange(len(shorter.voices))]
            seconds = longer.seconds, shorter.seconds
            trials = raw.score(models, tests)[strangers], np.broadcast_to(likeness, strangers.shape)[strangers]
            found.append(_Pairing(seconds, *trials, Strangers(rates, scorer.calibration, seconds)))
    return found


def _likeness_weight(pairings: Sequence[_Pairing]) -> float:
    """By least squares, within each pairing."""
    (variance, covariance), (_, own) = np.sum(
        [np.cov(p.scores, p.likeness) / p.usual.deviation**2 for p in pairings], axis=0
    )
    return float(covariance / own) if covariance > np.sqrt(MIN_EXPLAINED * variance * own) else 0.0


def _slope(pairings: Sequence[_Pairing]) -> float:
    """Below 1 where the place also spreads strangers out."""
    here = [upper_tail(p.scores, TAIL) - upper_tail(p.scores, SHOULDER) for p in pairings]
    usual = [p.usual.passed_by(TAIL) - p.usual.passed_by(SHOULDER) for p in pairings]
    return min(1.0, sum(usual) / max(sum(here), 1e-9))


def _line(pairings: Sequence[_Pairing], voices: int) -> Calibration:
    """It takes each pairing's tail to its usual place. A longer recording shows more of the place, and never less."""
    slope, seconds = _slope(pairings), np.array([pairing.seconds for pairing in pairings])
    offsets = np.array([p.usual.passed_by(TAIL) - slope * upper_tail(p.scores, TAIL) for p in pairings])
    offsets -= TAIL_ERROR / np.sqrt(voices) * np.array([pairing.usual.deviation for pairing in pairings])
    shortness = shortness_range(seconds)
    terms = np.column_stack(duration_terms(shortness, *seconds.T)[1:3])
    trend = duration_trend(terms, offsets).clip(0)
    return Calibration(np.array([[np.mean(offsets - terms @ trend), *trend, 0], [slope, 0, 0, 0]]), shortness, 0)


def localise(scorer: Calibrated, rates: Rates, recordings: Cuts, shorter: Sequence[Cuts]) -> Scorer:
    """`recordings` are whole, and `shorter` holds cuts of them, longest first. Voices are numbered from 0."""
    voices = pool(replace(recordings.embeddings, models=recordings.voices))
    average, others = _averages(voices)
    lengths = [Cuts(replace(voices, models=None), np.arange(len(voices))), *shorter]
    pairings = _pairings(scorer, rates, lengths, others)
    weight = _likeness_weight(pairings)
    line = _line(
        [replace(pairing, scores=pairing.scores - weight * pairing.likeness) for pairing in pairings], len(voices)
    )
    return Localised(
        scorer.scorer, average if scorer.reads_supervectors else replace(average, supervectors=None), weight, line
    )
