"""A weighted sum of scorers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.impostors import ImpostorScale
from twinvox.backend.options import Options
from twinvox.backend.scorer import Fit, Saved, Scorer, Side
from twinvox.data.embeddings import Embeddings
from twinvox.data.training import Training


@dataclass(frozen=True)
class Fused(Scorer):
    kind = "fused"

    scorers: Sequence[Scorer]
    weights: Array

    def prepare(self, embeddings: Embeddings) -> tuple[Side, ...]:
        return tuple(scorer.prepare(embeddings) for scorer in self.scorers)

    def score(self, enrol: tuple[Side, ...], test: tuple[Side, ...]) -> Array:
        terms = zip(self.weights, self.scorers, enrol, test, strict=True)
        return np.sum([weight * scorer.score(models, tests) for weight, scorer, models, tests in terms], axis=0)

    def save(self) -> Saved:
        return Saved({"weights": self.weights}, self.scorers)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(saved.parts, saved.arrays["weights"])


def fused(*terms: tuple[float, Fit]) -> Fit:
    """Each term is a weight and a scorer."""
    weights = np.array([weight for weight, _ in terms])
    return lambda training, options: Fused([fit(training, options) for _, fit in terms], weights)


def scaled(fit: Fit) -> Fit:
    """In units of the impostors' deviation, so that scorers can be summed without S-norm."""

    def fit_with_scale(training: Training, options: Options) -> Fused:
        scorer = fit(training, options)
        return Fused([scorer], np.array([1 / ImpostorScale.of(scorer, training).deviation]))

    return fit_with_scale
