"""How `best` scores, given its parameters."""

from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.calibration import Calibration
from twinvox.backend.groups import group_sums
from twinvox.backend.nuisance import Projected
from twinvox.backend.plda import Evidence, Plda
from twinvox.backend.snorm import snorm
from twinvox.backend.transforms import length_norm
from twinvox.embeddings import Embeddings
from twinvox.systems import Parameters

SUPERVECTORS_AT_ONCE = 256
Part = TypeVar("Part")


def stored(part: Any) -> Parameters:
    """A dataclass of arrays as parameters, named after its class."""
    return {f"{type(part).__name__.lower()}.{field.name}": getattr(part, field.name) for field in fields(part)}


def restored(kind: type[Part], parameters: Parameters) -> Part:
    prefix = f"{kind.__name__.lower()}."
    return kind(**{name.removeprefix(prefix): value for name, value in parameters.items() if name.startswith(prefix)})


def pool(side: Embeddings) -> Embeddings:
    """One row a model: its utterances' vectors weighted by their speech, and their statistics summed."""
    if side.models is None:
        return side
    groups, weights = side.groups, np.nan_to_num(side.seconds, nan=1.0)
    totals = np.bincount(groups, weights)
    vectors = group_sums(side.vectors * weights[:, None], groups) / totals[:, None]
    supervectors = None
    if side.supervectors is not None:
        for row, group in enumerate(groups):  # a supervector is F/√N, so √N restores its share of the sum
            scaled = side.supervectors[np.array([row])][0] * np.float32(np.sqrt(weights[row] / totals[group]))
            supervectors = np.zeros((len(totals), len(scaled)), np.float32) if supervectors is None else supervectors
            supervectors[group] += scaled
    return Embeddings(vectors, np.bincount(groups, side.seconds), supervectors)


def directions(parameters: Parameters, vectors: Array) -> Array:
    return length_norm(vectors - parameters["mean"])


def vector_scores(parameters: Parameters, enrol: Embeddings, test: Embeddings) -> Array:
    plda = restored(Plda, parameters)

    def evidence(vectors: Array) -> Evidence:
        return plda.evidence(directions(parameters, vectors), np.zeros(len(vectors), int), np.arange(len(vectors)))

    models, tests, cohort = map(evidence, (enrol.vectors, test.vectors, parameters["cohort"]))
    scores = plda.score(models, tests)
    if not parameters["snorm"]:
        return scores / plda.score(cohort, cohort).std()
    return snorm(scores, plda.score(models, cohort), plda.score(tests, cohort))


def supervector_scores(parameters: Parameters, enrol: Embeddings, test: Embeddings) -> Array:
    assert enrol.supervectors is not None
    assert test.supervectors is not None
    # Stored as bytes; converted at first use, and kept.
    parameters["projected.vectors"] = parameters["projected.vectors"].astype(np.float32, copy=False)
    cohort = restored(Projected, parameters)
    models = Projected.of(enrol.supervectors[np.arange(len(enrol))], parameters["nuisance"])
    scores, test_cohort = np.empty((len(enrol), len(test))), np.empty((len(test), len(cohort.lengths)))
    for first in range(0, len(test), SUPERVECTORS_AT_ONCE):
        rows = np.arange(first, min(first + SUPERVECTORS_AT_ONCE, len(test)))
        tests = Projected.of(test.supervectors[rows], parameters["nuisance"])
        scores[:, rows], test_cohort[rows] = models.cosines(tests), tests.cosines(cohort)
    if not parameters["snorm"]:
        return scores / cohort.cosines(cohort)[np.triu_indices(len(cohort.lengths), 1)].std()
    return snorm(scores, models.cosines(cohort), test_cohort)


def score(parameters: Parameters, enrol: Embeddings, test: Embeddings) -> Array:
    """Log likelihood ratios."""
    enrol = pool(enrol)
    scores = vector_scores(parameters, enrol, test)
    if "nuisance" in parameters:
        scores += supervector_scores(parameters, enrol, test)
    return restored(Calibration, parameters)(scores, enrol.seconds[:, None], test.seconds[None])
