"""Vectors that the user's own extractor made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.caution import PlaceLifts
from twinvox.data.embeddings import Embedding
from twinvox.errors import InputError
from twinvox.extractors.interface import Extractor, SavedExtractor
from twinvox.io.datadir import Utterance
from twinvox.io.vectors import as_vector, read_vectors


@dataclass(frozen=True)
class GivenVectors(Extractor):
    kind = "given"
    takes = "vectors"
    place_lifts = PlaceLifts(unforeseen=3.5, harsh=3.5)  # a network's, as most come from one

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
        """By id. `table` is what their entries were read from."""
        vectors = read_vectors(utterances, table, self.dimensions)
        return {u.id: Embedding(vector, u.seconds or np.nan) for u, vector in zip(utterances, vectors, strict=True)}

    def save(self) -> SavedExtractor:
        settings = {"input": self.takes, "dimensions": self.dimensions}
        return SavedExtractor(settings, {"extractor.ark": {"mean": self.mean}})

    @classmethod
    def load(cls, saved: SavedExtractor) -> Self:
        return cls(saved.archives["extractor.ark"]["mean"])
