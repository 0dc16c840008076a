"""Vectors that the user's own extractor made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from twinvox.arrays import Array
from twinvox.data.embeddings import Embedding
from twinvox.errors import InputError
from twinvox.extractors.interface import Archives, Extractor
from twinvox.io.datadir import Utterance
from twinvox.io.vectors import as_vector, read_vectors


@dataclass(frozen=True)
class GivenVectors(Extractor):
    kind = "given"
    takes = "vectors"

    mean: Array  # of the training vectors; we never see the real extractor, so this stands for it

    @property
    def dimensions(self) -> int:
        return len(self.mean)

    def embed_vector(self, vector: Array, seconds: float, name: object) -> Embedding:
        try:
            return Embedding(as_vector(vector, self.dimensions), seconds)
        except ValueError as error:
            raise InputError(f"{name} {error}.") from None

    def embed_utterances(self, utterances: Sequence[Utterance], table: str) -> dict[str, Embedding]:
        vectors = read_vectors(utterances, table, self.dimensions)
        return {u.id: Embedding(vector, u.seconds or np.nan) for u, vector in zip(utterances, vectors, strict=True)}

    def save(self) -> tuple[dict[str, Any], Archives]:
        return {"input": self.takes, "dimensions": self.dimensions}, {"extractor.ark": {"mean": self.mean}}

    @classmethod
    def load(cls, settings: Mapping[str, Any], archives: Archives) -> Self:
        return cls(archives["extractor.ark"]["mean"])
