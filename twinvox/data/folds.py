"""Deal the training speakers into folds, and choose the sides that serve in development trials and in cohorts."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array

MIN_SPEAKERS = 6  # with fewer, none can be held out
SPEAKERS_PER_FOLD = 4
MIN_RECURRING_SPEAKERS = 5  # with fewer in two conversations, targets have to come from one recording
MIN_MATCHED_SPEAKERS = 20  # fewer in the targets' cells make too few pairs of impostors, so all the cells give some
DEVELOPMENT_SIDES, REFERENCE_SIDES, SIDES_PER_SPEAKER = 600, 800, 5
HELD_OUT_FOLD = 0  # the one whose voices are tried in simulated places
CUTS_PER_SIDE = 6  # development tests of each duration


@dataclass(frozen=True)
class Roles:
    """One entry a side."""

    fold: Array
    development: Array
    reference: Array  # may serve in a cohort; includes the development sides


def _target_speakers(
    speakers: Sequence[Hashable], conversations: Sequence[Hashable], customers: set[Hashable]
) -> set[Hashable]:
    """Those who are known in two conversations, if there are enough of them."""
    first_met: dict[Hashable, Hashable] = {}
    meetings = zip(speakers, conversations, strict=True)
    recurring = customers & {speaker for speaker, met in meetings if first_met.setdefault(speaker, met) != met}
    return recurring if len(recurring) >= MIN_RECURRING_SPEAKERS else customers


def _shuffled(speakers: Sequence[Hashable]) -> list[Hashable]:
    names = list(dict.fromkeys(speakers))  # in order of first appearance, so that renaming speakers changes nothing
    return [names[i] for i in np.random.default_rng(0).permutation(len(names))]


def _first_sides_of_each(speakers: Sequence[Hashable], queue: Sequence[Hashable], agents: Sequence[bool]) -> list[int]:
    """Customers' sides, speaker by speaker in the order of `queue`."""
    sides_of = defaultdict[Hashable, list[int]](list)
    for side, speaker in enumerate(speakers):
        if len(sides_of[speaker]) < SIDES_PER_SPEAKER:
            sides_of[speaker].append(side)
    return [side for speaker in queue for side in sides_of[speaker] if not agents[side]]


def assign_roles(
    speakers: Sequence[Hashable],
    conversations: Sequence[Hashable],
    cells: Sequence[Hashable],
    agents: Sequence[bool],
    folds: int,
) -> Roles:
    """Deal speakers into folds, evenly within each cell of corpus and sex, and choose a bounded sample of sides."""
    cell_of = dict(zip(speakers, cells, strict=True))
    customers = {speaker for speaker, agent in zip(speakers, agents, strict=True) if not agent}
    targets = _target_speakers(speakers, conversations, customers)
    target_cells = {cell_of[speaker] for speaker in targets}
    if sum(cell_of[speaker] in target_cells for speaker in customers) < MIN_MATCHED_SPEAKERS:
        target_cells = set(cells)
    # First those who give target trials, then those who can be their impostors.
    queue = sorted(_shuffled(speakers), key=lambda name: (name not in targets, cell_of[name] not in target_cells))

    folds = int(np.clip(len(customers) // SPEAKERS_PER_FOLD, 2, folds))
    dealt = sorted(queue, key=lambda name: (name not in customers, str(cell_of[name])))
    fold_of = {name: place % folds for place, name in enumerate(dealt)}

    chosen = _first_sides_of_each(speakers, queue, agents)
    development, reference = np.zeros((2, len(speakers)), bool)
    development[[side for side in chosen[:DEVELOPMENT_SIDES] if cells[side] in target_cells]] = True
    reference[chosen[:REFERENCE_SIDES]] = True
    return Roles(np.array([fold_of[speaker] for speaker in speakers]), development, reference)
