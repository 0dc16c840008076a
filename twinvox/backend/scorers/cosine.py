"""Cosine scoring. A model with several utterances is the mean of their directions."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.options import Options
from twinvox.backend.scorer import BasicScorer, Saved
from twinvox.backend.transforms import length_norm
from twinvox.data.embeddings import Embeddings
from twinvox.data.training import Training
from twinvox.groups import group_means


@dataclass(frozen=True)
class Cosine(BasicScorer):
    kind = "cosine"

    centre: Array

    @classmethod
    def fit(cls, training: Training, options: Options) -> Self:
        return cls(training.long.vectors.mean(axis=0, dtype=float))

    def prepare(self, embeddings: Embeddings) -> Array:
        return length_norm(group_means(length_norm(embeddings.vectors - self.centre), embeddings.groups))

    def score(self, enrol: Array, test: Array) -> Array:
        return enrol @ test.T

    def save(self) -> Saved:
        return Saved({"centre": self.centre})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(saved.arrays["centre"])


def raw_cosine(training: Training, options: Options) -> Cosine:
    """No centring, so nothing is learnt."""
    return Cosine(np.zeros(()))
