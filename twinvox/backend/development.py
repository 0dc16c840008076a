"""Development trials inside the training set: who takes part, in which fold, and against whom."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.data.embeddings import Labels
from twinvox.evaluation.rates import DURATION_BOUNDS
from twinvox.groups import first_of_each, group_means, number, rank_in_group

SPEAKERS_PER_FOLD = 4
MIN_RECURRING_SPEAKERS = 5  # with fewer in two conversations, targets have to come from one recording
DEVELOPMENT_SIDES, REFERENCE_SIDES, SIDES_PER_SPEAKER = 600, 800, 5
CUTS_PER_SIDE = 6  # of each duration
SPEAKERS_PER_VOICE_GROUP = 50
SHORT_UP_TO = 1.5  # times --short-duration


def short_ones(seconds: Array, short_duration: float) -> Array:
    """Which ready vectors count as short cuts. None do unless others are longer; an unknown duration is long."""
    short = seconds <= SHORT_UP_TO * short_duration
    return short & ~short.all()


def nominal_seconds(seconds: Array) -> Array:
    """The development duration that each ready vector stands for."""
    return np.array([3, 5, 10, np.inf])[np.digitize(seconds, DURATION_BOUNDS)]


@dataclass(frozen=True)
class Roles:
    """One entry a side."""

    fold: Array
    development: Array
    reference: Array  # may serve in a cohort; includes the development sides


def assign_roles(
    speakers: Sequence[Hashable],
    conversations: Sequence[Hashable],
    cells: Sequence[Hashable],
    agents: Sequence[bool],
    folds: int,
) -> Roles:
    """Deal speakers into folds, evenly within each cell of corpus and sex, and choose a bounded sample of sides."""
    met, cell_of = defaultdict(set), dict(zip(speakers, cells, strict=True))
    for speaker, conversation in zip(speakers, conversations, strict=True):
        met[speaker].add(conversation)
    customers = {speaker for speaker, agent in zip(speakers, agents, strict=True) if not agent}
    recurring = {speaker for speaker in customers if len(met[speaker]) > 1}
    targets = recurring if len(recurring) >= MIN_RECURRING_SPEAKERS else customers
    wanted_cells = {cell_of[speaker] for speaker in targets}

    names = list(met)  # in order of first appearance, so that renaming speakers changes nothing
    names = [names[i] for i in np.random.default_rng(0).permutation(len(names))]
    names.sort(key=lambda name: (name not in targets, cell_of[name] not in wanted_cells))
    priority = {name: place for place, name in enumerate(names)}
    folds = int(np.clip(len(customers) // SPEAKERS_PER_FOLD, 2, folds))
    dealt = sorted(names, key=lambda name: (name not in customers, str(cell_of[name]), priority[name]))
    fold_of = {name: place % folds for place, name in enumerate(dealt)}

    taken, chosen = Counter[Hashable](), []
    for side in sorted(range(len(speakers)), key=lambda side: priority[speakers[side]]):
        taken[speakers[side]] += 1
        if not agents[side] and taken[speakers[side]] <= SIDES_PER_SPEAKER:
            chosen.append(side)
    development, reference = np.zeros((2, len(speakers)), bool)
    development[[side for side in chosen[:DEVELOPMENT_SIDES] if cells[side] in wanted_cells]] = True
    reference[chosen[:REFERENCE_SIDES]] = True
    return Roles(np.array([fold_of[speaker] for speaker in speakers]), development, reference)


def voice_groups(vectors: Array, persons: Array) -> Array:
    """Where no sex is given: halves, or quarters, along the main axes in which voices differ. Sex is usually one."""
    means = group_means(vectors, number(persons))
    means -= means.mean(axis=0)
    axes = np.linalg.eigh(means.T @ means)[1][:, -(2 if len(means) >= 4 * SPEAKERS_PER_VOICE_GROUP else 1) :]
    return ((means @ axes > 0) @ (2 ** np.arange(axes.shape[1])))[number(persons)]


@dataclass(frozen=True)
class Fold:
    number: int
    enrol: Array  # rows of the training set
    test: Array
    allowed: Array  # (enrol, test)
    target: Array  # one entry an allowed trial

    def pairs(self) -> tuple[Array, Array]:
        enrol, test = np.nonzero(self.allowed)
        return self.enrol[enrol], self.test[test]


def _folds(labels: Labels, speakers: Array, persons: Array, cells: Array, same_recording: bool) -> Iterator[Fold]:
    for fold in np.unique(labels.fold[labels.development]):
        rows = np.flatnonzero(labels.development & (labels.fold == fold))
        rows = rows[np.argsort(labels.kind[rows] != "enroll", kind="stable")]
        enrol = rows[first_of_each(labels.side[rows], labels.nominal[rows])]
        test = rows[labels.kind[rows] != "enroll"]
        test = test[rank_in_group(labels.side[test] * len(rows) + number(labels.nominal[test])) < CUTS_PER_SIDE]
        e, t = enrol[:, None], test
        elsewhere = labels.conversation[e] != labels.conversation[t]
        apart = (
            (labels.side[e] != labels.side[t])
            | (labels.stop[e] <= labels.first[t])
            | (labels.stop[t] <= labels.first[e])
        )
        target = (speakers[e] == speakers[t]) & (apart if same_recording else elsewhere)
        impostor = (persons[e] != persons[t]) & elsewhere & (cells[e] == cells[t])
        if (allowed := target | impostor).any():
            yield Fold(int(fold), enrol, test, allowed, target[allowed])


def plan_trials(labels: Labels, speakers: Array, persons: Array, cells: Array) -> tuple[list[Fold], bool]:
    """The folds, and whether their targets share a recording.

    Targets have one label in `speakers`. Non-targets differ in `persons`, the labels after linking, and share a cell.
    """
    rows = np.flatnonzero(labels.development)
    if not len(rows):
        return [], True
    visits = speakers[rows][first_of_each(speakers[rows], labels.conversation[rows])]
    same_recording = bool(np.sum(np.bincount(visits) > 1) < MIN_RECURRING_SPEAKERS)
    return list(_folds(labels, speakers, persons, cells, same_recording)), same_recording
