"""Shrunk PLDA on the vectors plus the cosine of the supervectors, each S-normed. docs/best.md gives the reasons."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from twinvox.backend.development import Development
from twinvox.backend.options import Options
from twinvox.backend.reliability import Reliability
from twinvox.backend.samples import trusted_tiles
from twinvox.backend.scorer import Fit, Scorer
from twinvox.backend.scorers.fused import fused, scaled
from twinvox.backend.scorers.normalised import normalised
from twinvox.backend.scorers.plda import PldaScorer
from twinvox.backend.scorers.pooled import Pooled
from twinvox.backend.scorers.supervector import SupervectorCosine
from twinvox.backend.scorers.transformed import Transformed
from twinvox.backend.shrinkage import Scatter
from twinvox.backend.transforms import Transform, length_norm
from twinvox.data.training import UNLABELLED, Training

SHRINKAGES = ((0.5, 0.9), (1.0, 1.0), (0.3, 0.6), (0.1, 0.3), (0.02, 0.05))  # within, between; the first is the prior
NO_SHRINKAGE = (1e-4, 1e-4)
OTHER_LOCAL_WEIGHTS = (0.25, 4.0)
MIN_GAIN, MIN_GAIN_BITS = 0.02, 1e-3  # a rival must lower the development minCllr by this share, and then by this much
SUPERVECTOR_WEIGHT = 2.0  # against PLDA's 1
RELIABILITY_PAIRS = 1000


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


def _defend(holder: ShrunkPlda, rivals: Iterable[ShrunkPlda], cost: Callable[[ShrunkPlda], float]) -> ShrunkPlda:
    """A rival takes over only if it is clearly better."""
    for rival in rivals:
        if cost(rival) < (1 - MIN_GAIN) * cost(holder) - MIN_GAIN_BITS:
            holder = rival
    return holder


def choose_plda(development: Development, options: Options, normalise: Callable[[Fit], Fit]) -> ShrunkPlda:
    """The shrinkage, and then, with both kinds of label, the weight of the local ones."""
    if "shrinkage" in options.without:
        return ShrunkPlda(NO_SHRINKAGE)

    @functools.cache
    def cost(candidate: ShrunkPlda) -> float:
        return development.trials.cost(development.scores(normalise(candidate), options))

    prior, *rivals = map(ShrunkPlda, SHRINKAGES)
    chosen = _defend(prior, rivals, cost)
    if 0 < np.mean(development.training.labels.speaker == UNLABELLED) < 1:
        chosen = _defend(chosen, [replace(chosen, local_weight=weight) for weight in OTHER_LOCAL_WEIGHTS], cost)
    return chosen


def measure_reliability(development: Development) -> Reliability:
    """From a sample of the target trials."""
    embeddings, targets = development.training.embeddings, development.trials.pairs[development.trials.target]
    assert embeddings.supervectors is not None
    pairs = targets[np.random.default_rng(0).permutation(len(targets))[:RELIABILITY_PAIRS]]
    cosines = [np.dot(*length_norm(np.asarray(embeddings.supervectors[pair], np.float32))) for pair in pairs]
    longest = float(np.quantile(embeddings.seconds[targets[:, 0]], 0.99))
    return Reliability.fit(np.array(cosines), embeddings.seconds[pairs], longest)


def tune_fusion(development: Development, options: Options) -> Fit:
    normalise = scaled if "snorm" in options.without else normalised
    terms = [(1.0, normalise(choose_plda(development, options, normalise)))]
    if development.training.embeddings.supervectors is not None and "supervector" not in options.without:
        cosine = functools.partial(SupervectorCosine.fit, reliability=measure_reliability(development))
        terms.append((SUPERVECTOR_WEIGHT, normalise(cosine)))
    fit = fused(*terms)
    return lambda training, options: Pooled(fit(training, options))
