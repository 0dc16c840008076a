"""Look the labels over before anything trains on them: who recurs, who is an agent, and which sides look wrong."""

from dataclasses import dataclass, replace

import numpy as np

from twinvox.arrays import Array
from twinvox.backend import linking, suspects
from twinvox.backend.options import Options
from twinvox.backend.transforms import length_norm
from twinvox.data.training import UNLABELLED, Training
from twinvox.groups import number

MOST_SUSPECTS = 0.1  # of the sides are kept out of training; any more are only listed


@dataclass(frozen=True)
class Doubts:
    agreement: dict[int, float]  # of each side that may hold another speaker, worst first; 1 is usual
    swapped: list[int]  # customers' sides that sound like an agent


def _agreement_by_side(tiles: Training) -> dict[int, float]:
    """Worst first."""
    sides, agreement = suspects.consistency(tiles.vectors, tiles.speakers, tiles.labels.side, tiles.labels.first)
    agreement = agreement.round(4)  # a speaker's only two sides tie, and rounding errors must not order them
    return {int(sides[row]): float(agreement[row]) for row in np.argsort(agreement, kind="stable")}


def _linked_speakers(training: Training, tiles: Training) -> Array:
    """For each vector, a number that local labels share if they seem to be one person."""
    linked = linking.link(tiles.vectors, tiles.speakers, tiles.labels.conversation, tiles.labels.speaker != UNLABELLED)
    person_of = np.arange(training.speakers.max() + 1) + linked.max() + 1  # a label with no tile stays by itself
    person_of[tiles.speakers] = linked
    return number(person_of)[training.speakers]


def curate(training: Training, options: Options) -> tuple[Training, Doubts]:
    """The training set with its speakers linked, and its agents and suspects marked."""
    labels, tiles = training.labels, training.take(training.labels.tile)
    tiles = tiles.with_vectors(length_norm(tiles.vectors - training.centre))

    agreement = _agreement_by_side(tiles)
    doubtful = {side: value for side, value in agreement.items() if value < suspects.SUSPECT_BELOW}
    suspect = np.isin(labels.side, list(doubtful)[: int(MOST_SUSPECTS * len(agreement))])

    can_link = UNLABELLED in labels.speaker and "linking" not in options.without
    persons = _linked_speakers(training, tiles) if can_link else training.speakers
    # A customer who is linked to an agent is that agent, in a call whose channels were swapped.
    agent = np.isin(persons, persons[labels.agent])
    swapped = np.unique(labels.side[agent & ~labels.agent]).tolist()

    curated = Training(training.embeddings, replace(labels, agent=agent, suspect=suspect), persons)
    return curated, Doubts(doubtful, swapped)
