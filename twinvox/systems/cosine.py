"""Cosine scoring of centred vectors. A model with several utterances is the mean of their directions."""

from twinvox.arrays import Array
from twinvox.backend.transforms import length_norm
from twinvox.data.embeddings import Embeddings, Training
from twinvox.groups import group_means
from twinvox.systems import Options, Parameters


def fit(training: Training, options: Options) -> Parameters:
    return {"mean": training.embeddings.vectors.mean(axis=0, dtype=float)}


def score(parameters: Parameters, enrol: Embeddings, test: Embeddings) -> Array:
    models = group_means(length_norm(enrol.vectors - parameters["mean"]), enrol.groups)
    return length_norm(models) @ length_norm(test.vectors - parameters["mean"]).T
