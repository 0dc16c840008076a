"""How `best` scores, given its parameters."""

from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.calibration import Calibration
from twinvox.backend.nuisance import Projected
from twinvox.backend.plda import Evidence, Plda
from twinvox.backend.reliability import Reliability
from twinvox.backend.snorm import snorm
from twinvox.backend.transforms import length_norm
from twinvox.data.embeddings import Embeddings
from twinvox.groups import group_sums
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


class VectorScorer:
    """Shrunk PLDA on centred unit vectors."""

    def __init__(self, parameters: Parameters) -> None:
        self._mean, self._plda, self._snorm = parameters["mean"], restored(Plda, parameters), parameters["snorm"]
        self._cohort = self._evidence(parameters["cohort"])

    def directions(self, vectors: Array) -> Array:
        return length_norm(vectors - self._mean)

    def _evidence(self, vectors: Array) -> Evidence:
        return self._plda.evidence(self.directions(vectors), np.zeros(len(vectors), int), np.arange(len(vectors)))

    def __call__(self, enrol: Embeddings, test: Embeddings) -> Array:
        score, cohort = self._plda.score, self._cohort
        models, tests = self._evidence(enrol.vectors), self._evidence(test.vectors)
        if not self._snorm:
            return score(models, tests) / score(cohort, cohort).std()
        return snorm(score(models, tests), score(models, cohort), score(tests, cohort))


class SupervectorScorer:
    """Cosines after NAP, already weighted for the sum."""

    def __init__(self, parameters: Parameters) -> None:
        self._nuisance, self._snorm = parameters["nuisance"], parameters["snorm"]
        self._weight, cohort = parameters["supervector_weight"], restored(Projected, parameters)
        self._reliability = restored(Reliability, parameters)
        self._cohort = replace(cohort, vectors=np.asarray(cohort.vectors, np.float32))

    def _projected(self, side: Embeddings, rows: Array) -> Projected:
        assert side.supervectors is not None
        projected = Projected.of(side.supervectors[rows], self._nuisance)
        # The root, as only part of an impostor's cosine grows: the rest is noise. Development trials bear this out.
        return replace(projected, lengths=projected.lengths * np.sqrt(self._reliability.excess(side.seconds[rows])))

    def __call__(self, enrol: Embeddings, test: Embeddings) -> Array:
        models, cohort = self._projected(enrol, np.arange(len(enrol))), self._cohort
        scores, test_cohort = np.empty((len(enrol), len(test))), np.empty((len(test), len(cohort.lengths)))
        for rows in np.array_split(np.arange(len(test)), -(-len(test) // SUPERVECTORS_AT_ONCE)):
            tests = self._projected(test, rows)
            scores[:, rows], test_cohort[rows] = models.cosines(tests), tests.cosines(cohort)
        if not self._snorm:
            return self._weight * scores / cohort.cosines(cohort)[np.triu_indices(len(cohort.lengths), 1)].std()
        return self._weight * snorm(scores, models.cosines(cohort), test_cohort)


class Scorer:
    """Log likelihood ratios: the calibrated sum of the two. Ready embeddings have no supervectors."""

    def __init__(self, parameters: Parameters) -> None:
        self.of_vectors, self._calibration = VectorScorer(parameters), restored(Calibration, parameters)
        self._of_supervectors = SupervectorScorer(parameters) if "nuisance" in parameters else None

    def __call__(self, enrol: Embeddings, test: Embeddings) -> Array:
        enrol = pool(enrol)
        scores = self.of_vectors(enrol, test)
        if self._of_supervectors:
            scores += self._of_supervectors(enrol, test)
        return self._calibration(scores, enrol.seconds[:, None], test.seconds[None])


def score(parameters: Parameters, enrol: Embeddings, test: Embeddings) -> Array:
    return Scorer(parameters)(enrol, test)
