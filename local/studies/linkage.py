"""How well linking finds the speakers who recur, on synthetic calls."""

from typing import NamedTuple

import numpy as np

from synthetic.conversations import World
from twinvox.arrays import Array
from twinvox.backend.linking import link
from twinvox.backend.transforms import length_norm

RECURRING, UTTERANCES = 0.75, 8


class Linkage(NamedTuple):
    recall: float  # of the pairs of sides that are one speaker
    precision: float


def _pairs_alike(*labels: Array) -> int:
    counts = np.unique(np.column_stack(labels), axis=0, return_counts=True)[1]
    return int(np.sum(counts * (counts - 1) // 2))


def linkage_among(sides: int, world: World) -> Linkage:
    archive = world.archive(sides // 2, RECURRING, 0, utterances=UTTERANCES)
    directions, local = length_norm(archive.vectors - archive.vectors.mean(axis=0)), np.arange(sides).repeat(UTTERANCES)
    found = link(directions, local, archive.conversations, np.zeros(len(local), bool))[::UTTERANCES]
    right = _pairs_alike(found, true := archive.speakers[::UTTERANCES])
    return Linkage(right / _pairs_alike(true), right / max(_pairs_alike(found), 1))
