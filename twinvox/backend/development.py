"""Development trials: each fold's speakers are held out in turn, and scored by a back end trained without them.

They belong to no system. Every system's choices, calibration and error rates come from these same trials.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.held_out import HeldOutTrials
from twinvox.backend.impostors import ImpostorScale
from twinvox.backend.options import Options
from twinvox.backend.regulars import count_regulars_once
from twinvox.backend.samples import cohort_of
from twinvox.backend.scorer import Fit
from twinvox.backend.transforms import length_norm
from twinvox.data.folds import CUTS_PER_SIDE, MIN_RECURRING_SPEAKERS, MIN_SPEAKERS
from twinvox.data.training import Labels, Training
from twinvox.errors import UnsupportedError
from twinvox.groups import first_of_each, group_means, number, rank_in_group
from twinvox.threads import side_by_side

SPEAKERS_PER_VOICE_GROUP = 50
VOICE_GROUPS = 4  # at most


@dataclass(frozen=True)
class Fold:
    enrol: Array  # rows of the training set
    test: Array
    allowed: Array  # (enrol, test)
    target: Array  # one entry an allowed trial
    others: Array  # the rows that may train: none of the fold's speakers, under whatever label they recur

    @property
    def pairs(self) -> Array:
        enrol, test = np.nonzero(self.allowed)
        return np.column_stack([self.enrol[enrol], self.test[test]])


@dataclass(frozen=True)
class Development:
    training: Training
    folds: Sequence[Fold]
    trials: HeldOutTrials

    def scores(self, fit: Fit, options: Options) -> Array:
        """For each of `trials`, by a scorer that has seen neither of its speakers.

        Each fold's scorer has its own scale, so the scores are in deviations above its impostors'.
        """
        embeddings, quiet = self.training.embeddings, replace(options, note=lambda _: None)

        def of_fold(fold: Fold) -> Array:
            others = self.training.take(fold.others)
            scorer = fit(others, quiet)
            matrix = scorer.compare(embeddings.take(fold.enrol), embeddings.take(fold.test))
            return ImpostorScale.of(scorer, others).standardise(matrix[fold.allowed])

        return np.concatenate([*side_by_side(of_fold, self.folds)])

    def lines_of(self, fold: Fold) -> Array:
        """True for each of `trials` that is this fold's."""
        return np.repeat([own is fold for own in self.folds], [len(own.target) for own in self.folds])

    def only(self, fold: Fold) -> "Development":
        return Development(self.training, [fold], self.trials.take(self.lines_of(fold)))

    def without(self, fold: Fold) -> "Development":
        """The other folds' trials, for which this fold's speakers do not train either."""
        folds = [replace(own, others=np.intersect1d(own.others, fold.others)) for own in self.folds if own is not fold]
        trials = self.trials.take(~self.lines_of(fold))
        if not (folds and all(_can_hold_out(self.training, own) for own in folds) and 0 < trials.target.mean() < 1):
            raise UnsupportedError("too few speakers are left to hold some out again")
        return Development(self.training, folds, trials)


def voice_groups(vectors: Array, persons: Array) -> Array:
    """Where no sex is given: halves, or quarters, along the main axes in which voices differ. Sex is usually one."""
    means = group_means(vectors, number(persons))
    means -= means.mean(axis=0)
    axis_count = 2 if len(means) >= VOICE_GROUPS * SPEAKERS_PER_VOICE_GROUP else 1
    axes = np.linalg.eigh(means.T @ means)[1][:, -axis_count:]
    return ((means @ axes > 0) @ (2 ** np.arange(axis_count)))[number(persons)]


def _sex_or_voice_group(training: Training) -> Array:
    long, group_of = training.long, np.zeros(training.speakers.max() + 1, int)
    group_of[long.speakers] = voice_groups(length_norm(long.vectors - training.centre), long.speakers)
    sex = training.labels.sex
    return np.where(sex == "", group_of[training.speakers], VOICE_GROUPS + (sex == "f"))


def _impostor_cells(training: Training) -> Iterator[Array]:
    """Impostors match their target in corpus and sex; in corpus alone, or in nothing, only if that leaves none."""
    corpus = number(training.labels.corpus)
    yield corpus * (VOICE_GROUPS + 2) + _sex_or_voice_group(training)
    yield corpus
    yield np.zeros_like(corpus)


def _few_speakers_recur(labels: Labels, rows: Array) -> bool:
    speakers = labels.furthest[rows]
    visits = speakers[first_of_each(speakers, labels.conversation[rows])]
    return bool(np.sum(np.bincount(visits) > 1) < MIN_RECURRING_SPEAKERS)


def _enrolments(labels: Labels, rows: Array) -> Array:
    """One of each duration from each side; the cut that was made for the purpose, if there is one."""
    rows = rows[np.argsort(~labels.enrolment[rows], kind="stable")]
    return rows[first_of_each(labels.side[rows], labels.nominal[rows])]


def _tests(labels: Labels, rows: Array) -> Array:
    rows = rows[~labels.enrolment[rows]]
    side_and_duration = labels.side[rows] * len(rows) + number(labels.nominal[rows])
    return rows[rank_in_group(side_and_duration) < CUTS_PER_SIDE]


def _fold(training: Training, rows: Array, cells: Array, same_recording: bool) -> Fold:
    """Targets share a label as it was given. Impostors still differ after linking, and share a cell."""
    labels, given, persons = training.labels, training.labels.furthest, training.speakers
    enrol, test = _enrolments(labels, rows), _tests(labels, rows)
    e, t = enrol[:, None], test
    elsewhere = labels.conversation[e] != labels.conversation[t]
    overlap = (
        (labels.side[e] == labels.side[t]) & (labels.stop[e] > labels.first[t]) & (labels.stop[t] > labels.first[e])
    )
    target = (given[e] == given[t]) & (~overlap if same_recording else elsewhere)
    impostor = (persons[e] != persons[t]) & elsewhere & (cells[e] == cells[t])
    allowed = target | impostor
    return Fold(enrol, test, allowed, target[allowed], np.flatnonzero(~np.isin(persons, persons[rows])))


def _can_hold_out(training: Training, fold: Fold) -> bool:
    return bool(fold.allowed.any()) and len(np.unique(cohort_of(training.take(fold.others)).speakers)) > 1


def _with_regulars_once(training: Training, rows: Array) -> Array:
    """A few agents would be in most trials, and their own likeness to others would set the calibration."""
    labels = number(training.labels.furthest[rows])
    counted = count_regulars_once(training.speakers[rows][np.unique(labels, return_index=True)[1]])
    if np.sum(np.bincount(counted) == 1) < MIN_SPEAKERS:
        return rows
    return rows[rank_in_group(counted)[labels] == 0]


def plan_development(training: Training) -> Development:
    """`training` has been curated."""
    labels = training.labels
    if len(np.unique(labels.furthest[~labels.agent])) < MIN_SPEAKERS:
        raise UnsupportedError(f"it needs {MIN_SPEAKERS} speakers, to hold some out")
    rows = _with_regulars_once(training, np.flatnonzero(labels.development & ~labels.agent))
    same_recording = not len(rows) or _few_speakers_recur(labels, rows)
    members = [rows[labels.fold[rows] == fold] for fold in np.unique(labels.fold[rows])]
    for cells in _impostor_cells(training):
        folds = [_fold(training, own, cells, same_recording) for own in members]
        folds = [fold for fold in folds if _can_hold_out(training, fold)]
        if folds and 0 < (target := np.concatenate([fold.target for fold in folds])).mean() < 1:
            pairs, seconds = np.concatenate([fold.pairs for fold in folds]), training.embeddings.seconds
            trials = HeldOutTrials(pairs, target, same_recording, seconds, labels.nominal, training.speakers)
            return Development(training, folds, trials)
    raise UnsupportedError("too few speakers have two utterances, or one of 20 s, to give development trials")
