"""On another extractor's vectors: a cosine that plays down the directions in which strangers seem alike."""

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.options import Options
from twinvox.backend.samples import trusted_tiles
from twinvox.backend.scorer import Scorer
from twinvox.backend.scorers.cosine import raw_cosine
from twinvox.backend.scorers.transformed import Transformed
from twinvox.backend.spheres import unit_trace
from twinvox.backend.transforms import Transform, whitener
from twinvox.data.training import Training
from twinvox.groups import group_means, number, within_scatter

# What each adds to a sphere of variance 1: the first two on average, and a place along each of its directions.
OVERALL_VARIANCE, RECORDING_VARIANCE, PLACE_VARIANCE = 0.2, 0.2, 3.0
DIMENSIONS_PER_PLACE_DIRECTION = 8


def _between_recordings(tiles: Training) -> Array:
    """How one speaker's sides differ. Each is a mean of tiles, which keeps the channel and loses most of the words."""
    _, first_rows, sides = np.unique(tiles.labels.side, return_index=True, return_inverse=True)
    return within_scatter(group_means(tiles.vectors, sides), number(tiles.speakers[first_rows]))


def _nuisance(tiles: Training) -> Array:
    """The covariance to whiten by. A source that the training set cannot show adds nothing."""
    dimensions = tiles.vectors.shape[1]
    overall = within_scatter(tiles.vectors, np.zeros(len(tiles), int))
    learnt = OVERALL_VARIANCE * unit_trace(overall) + RECORDING_VARIANCE * unit_trace(_between_recordings(tiles))
    covariance = np.eye(dimensions) + dimensions * learnt
    if tiles.place_directions is not None:
        strongest = tiles.place_directions[: dimensions // DIMENSIONS_PER_PLACE_DIRECTION]
        covariance += PLACE_VARIANCE * strongest.T @ strongest
    return covariance


def whitened_cosine(training: Training, options: Options) -> Scorer:
    """Lengths are made equal before the centre is taken off, since a mean of many tiles is shorter than each."""
    directions, tiles = Transform(np.zeros(())), trusted_tiles(training)
    tiles = tiles.with_vectors(directions(tiles.vectors))
    whitening = Transform(tiles.centre, whitener(_nuisance(tiles)))
    return Transformed(directions, Transformed(whitening, raw_cosine(training, options)))
