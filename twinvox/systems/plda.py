"""PLDA as the papers train it: standard with one branch, the twin model with two."""

from dataclasses import asdict
from itertools import islice

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.plda import Evidence, Plda, em_steps
from twinvox.data.embeddings import Embeddings, Training
from twinvox.systems import Options, Parameters


def fit(training: Training, options: Options) -> Parameters:
    vectors, seconds, branches = training.embeddings.vectors, training.embeddings.seconds, training.branches
    steps = em_steps(vectors, training.classes, branches, options.plda_dim or vectors.shape[1])
    model, _ = next(islice(steps, options.plda_iters, None))
    typical = [np.median(np.nan_to_num(seconds[branches == b], nan=1e6)) for b in range(len(model.means))]
    return asdict(model) | {"seconds": np.array(typical)}


def score(parameters: Parameters, enrol: Embeddings, test: Embeddings) -> Array:
    model = Plda(parameters["means"], parameters["loadings"], parameters["noises"])

    def evidence(side: Embeddings, branch_if_unknown: int) -> Evidence:
        nearest = np.abs(np.log(np.maximum(side.seconds, 0.01)[:, None] / parameters["seconds"])).argmin(axis=1)
        return model.evidence(side.vectors, np.where(np.isnan(side.seconds), branch_if_unknown, nearest), side.groups)

    return model.score(evidence(enrol, 0), evidence(test, len(model.means) - 1))
