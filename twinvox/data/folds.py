"""Deal the training speakers into folds, and choose the sides that serve in development trials and in cohorts."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array

MIN_SPEAKERS = 6  # with fewer, none can be held out
SPEAKERS_PER_FOLD = 4
MIN_RECURRING_SPEAKERS = 5  # with fewer in two conversations, targets have to come from one recording
DEVELOPMENT_SIDES, REFERENCE_SIDES, SIDES_PER_SPEAKER = 600, 800, 5
CUTS_PER_SIDE = 6  # development tests of each duration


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
