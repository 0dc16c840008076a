"""A scorer behind the signed square root of each dimension, so that a few large values do not decide a score."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.scorer import Fit, Saved, Scorer, Side
from twinvox.data.embeddings import Embeddings


def _signed_root(vectors: Array) -> Array:
    return np.copysign(np.sqrt(np.abs(vectors)), vectors)


@dataclass(frozen=True)
class Compressed(Scorer):
    kind = "compressed"

    scorer: Scorer

    def prepare(self, embeddings: Embeddings) -> Side:
        return self.scorer.prepare(replace(embeddings, vectors=_signed_root(embeddings.vectors)))

    def score(self, enrol: Side, test: Side) -> Array:
        return self.scorer.score(enrol, test)

    def save(self) -> Saved:
        return Saved(parts=[self.scorer])

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(*saved.parts)


def compressed(fit: Fit) -> Fit:
    return lambda training, options: Compressed(fit(training.with_vectors(_signed_root(training.vectors)), options))
