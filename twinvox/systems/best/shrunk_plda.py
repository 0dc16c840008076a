"""PLDA for few speakers, and the choice of how far to shrink it."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from twinvox.backend.development import Development
from twinvox.backend.options import Options
from twinvox.backend.samples import trusted_tiles
from twinvox.backend.scorer import Fit, Scorer
from twinvox.backend.scorers.plda import PldaScorer
from twinvox.backend.scorers.transformed import Transformed
from twinvox.backend.shrinkage import Scatter
from twinvox.backend.transforms import Transform
from twinvox.data.training import UNLABELLED, Training
from twinvox.systems.best.showing import Showing

SHRINKAGES = ((0.5, 0.9), (1.0, 1.0), (0.3, 0.6), (0.1, 0.3), (0.02, 0.05))  # within, between; the first is the prior
NO_SHRINKAGE = (1e-4, 1e-4)
OTHER_LOCAL_WEIGHTS = (0.25, 4.0)


@dataclass(frozen=True)
class ShrunkPlda:
    """On centred unit vectors, with both covariances drawn toward a multiple of the identity."""

    shrinkage: tuple[float, float]
    local_weight: float = 1.0  # of a locally labelled vector, against a globally labelled one

    def __call__(self, training: Training, options: Options) -> Scorer:
        directions, tiles = Transform(training.centre), trusted_tiles(training)
        weights = np.where(tiles.labels.speaker == UNLABELLED, self.local_weight, 1.0)
        scatter = Scatter.of(directions(tiles.vectors), tiles.speakers, weights)
        return Transformed(directions, PldaScorer.of_one_branch(scatter.plda(*self.shrinkage)))


def _defend(holder: ShrunkPlda, rivals: Iterable[ShrunkPlda], showing: Callable[[ShrunkPlda], Showing]) -> ShrunkPlda:
    for rival in rivals:
        if showing(rival).leads(showing(holder)):
            holder = rival
    return holder


def choose_plda(development: Development, options: Options, normalise: Callable[[Fit], Fit]) -> Fit:
    """The shrinkage, and then, with both kinds of label, the weight of the local ones."""
    if "shrinkage" in options.without:
        return normalise(ShrunkPlda(NO_SHRINKAGE))

    @functools.cache
    def showing(candidate: ShrunkPlda) -> Showing:
        return Showing(development.trials, development.scores(normalise(candidate), options))

    prior, *rivals = map(ShrunkPlda, SHRINKAGES)
    chosen = _defend(prior, rivals, showing)
    if 0 < np.mean(development.training.labels.speaker == UNLABELLED) < 1:
        chosen = _defend(chosen, [replace(chosen, local_weight=weight) for weight in OTHER_LOCAL_WEIGHTS], showing)
    return normalise(chosen)
