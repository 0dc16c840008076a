"""The cosine of supervectors after nuisance projection, as models of format 1 hold it. Runs train whitened.py."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from twinvox.arrays import Array
from twinvox.backend import sides
from twinvox.backend.reliability import UNLIMITED, Reliability
from twinvox.backend.scorer import Saved, Scorer
from twinvox.data.embeddings import Embeddings, LazyRows

ROWS_AT_ONCE = 256  # each takes a quarter of a megabyte


@dataclass(frozen=True)
class Projected:
    """Supervectors whose projection is implied, not written out: ⟨Pa, Pb⟩ = ⟨a, b⟩ - ⟨Ua, Ub⟩."""

    supervectors: Array | LazyRows
    nuisance: Array  # Ua
    lengths: Array  # ‖Pa‖


@dataclass(frozen=True)
class SupervectorCosine(Scorer):
    kind = "supervector-cosine"

    directions: Array  # U: (directions, dimensions)
    reliability: Reliability = UNLIMITED

    @property
    def reads_supervectors(self) -> bool:
        return True

    def prepare(self, embeddings: Embeddings) -> Projected:
        """Takes one row a model; `Pooled` sees to that."""
        supervectors = embeddings.supervectors
        assert supervectors is not None
        nuisance, squares = sides.join(
            [self._project(supervectors[rows]) for rows in sides.slices(len(embeddings), ROWS_AT_ONCE)]
        )
        return Projected(supervectors, nuisance, self.reliability.lengths(squares, embeddings.seconds))

    def _project(self, supervectors: Array | LazyRows) -> tuple[Array, Array]:
        """Ua and ‖Pa‖²."""
        loaded = np.asarray(supervectors, np.float32)
        nuisance = loaded @ self.directions.T
        return nuisance, np.vecdot(loaded, loaded) - np.vecdot(nuisance, nuisance)

    def score(self, enrol: Projected, test: Projected) -> Array:
        models = np.asarray(enrol.supervectors, np.float32)
        products = [
            models @ np.asarray(test.supervectors[rows], np.float32).T
            for rows in sides.slices(len(test.lengths), ROWS_AT_ONCE)
        ]
        return (np.hstack(products) - enrol.nuisance @ test.nuisance.T) / enrol.lengths[:, None] / test.lengths

    def save(self) -> Saved:
        return Saved({"directions": self.directions, "reliability": self.reliability.save()})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(saved.arrays["directions"].astype(np.float32), Reliability(*saved.arrays["reliability"]))
