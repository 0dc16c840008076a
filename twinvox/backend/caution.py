"""The lift to allow for where nothing is known of the place.

Simulated places move embeddings along certain directions. Where both sides of a trial lie far out along the same ones,
they seem to share such a place, and the allowance grows. It never falls below that for a place that was not foreseen.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.scorers.pooled import pool
from twinvox.backend.transforms import length_norm
from twinvox.data.embeddings import Embeddings


@dataclass(frozen=True)
class PlaceLifts:
    """Of one kind of extractor, in strangers' deviations. docs/verdicts.md says how they were measured."""

    unforeseen: float  # of a real place that is like no simulated one
    harsh: float  # nine in ten simulated places stay below it


def points_of(embeddings: Embeddings) -> Array:
    """Each model or test as a direction: its supervector's if it has one, since that keeps far more of the place."""
    pooled = pool(embeddings)
    return length_norm(np.asarray(pooled.vectors if pooled.supervectors is None else pooled.supervectors, np.float32))


@dataclass(frozen=True)
class PlaceSpace:
    directions: Array  # (directions, dimensions), strongest first
    origin: Array  # where the training speech lies along them

    def __call__(self, embeddings: Embeddings) -> Array:
        return points_of(embeddings) @ self.directions.T - self.origin

    def strongest(self, count: int) -> "PlaceSpace":
        return PlaceSpace(self.directions[:count], self.origin[:count])

    def save(self) -> dict[str, Array]:
        return {"caution.directions": self.directions, "caution.origin": self.origin}

    @staticmethod
    def load(arrays: Mapping[str, Array]) -> "PlaceSpace":
        return PlaceSpace(arrays["caution.directions"], arrays["caution.origin"])


@dataclass(frozen=True)
class Caution:
    """Its allowance is `offset + weight * shared`, in strangers' deviations."""

    space: PlaceSpace
    weight: float
    offset: float

    def allowance(self, enrol: Embeddings, test: Embeddings) -> Array:
        """(models, tests)."""
        return self.offset + self.weight * self.space(enrol) @ self.space(test).T

    def save(self) -> dict[str, Array]:
        return self.space.save() | {"caution.line": np.array([self.weight, self.offset])}

    @staticmethod
    def load(arrays: Mapping[str, Array]) -> "Caution | None":
        return Caution(PlaceSpace.load(arrays), *arrays["caution.line"]) if "caution.line" in arrays else None


def unknown_place_lift(caution: Caution | None, lifts: PlaceLifts, enrol: Embeddings, test: Embeddings) -> Array:
    """(models, tests), in strangers' deviations. A model that has met no simulated place has to expect the worst."""
    if caution is None:
        return np.full((len(enrol.group_seconds), len(test)), lifts.harsh)
    return np.maximum(caution.allowance(enrol, test), lifts.unforeseen)
