"""What the local paper leaves open: what local labels lose as more speakers recur. On synthetic vectors."""

import numpy as np

from synthetic.conversations import World
from twinvox.backend.linking import link
from twinvox.backend.transforms import TransformOptions, length_norm
from twinvox.evaluation.summary import Estimate, eer_percent
from twinvox.groups import number
from twinvox.serving import notebook
from twinvox.systems import Options

LENGTH_NORM_ONLY = Options(TransformOptions(wccn=False), plda_iters=10, plda_training="published")


def label_study(
    world: World, recurring: float, calls: int = 500, speakers: int = 400, seed: int = 0
) -> dict[str, Estimate]:
    """The EER of cosine, and of PLDA on true labels (GT), local labels (LT), and local labels after linking."""
    archive, (enrol, test) = world.archive(calls, recurring, seed), world.trials(speakers, seed + 1)
    local = number(archive.conversations * (archive.speakers.max() + 1) + archive.speakers)
    directions = length_norm(archive.vectors - archive.vectors.mean(axis=0))
    linked = link(directions, local, archive.conversations, np.zeros(len(local), bool))
    pairs = np.repeat(enrol.speakers, len(test.speakers)), np.tile(test.speakers, len(enrol.speakers))
    systems = {
        "cosine": ("cosine", local),
        "GT": ("plda", archive.speakers),
        "LT": ("plda", local),
        "LT linked": ("plda", linked),
    }
    backends = {
        name: notebook.fit(system, archive.vectors, labels, options=LENGTH_NORM_ONLY)
        for name, (system, labels) in systems.items()
    }
    return {
        name: eer_percent(b.score(enrol.vectors, test.vectors).ravel(), pairs[0] == pairs[1], pairs)
        for name, b in backends.items()
    }
