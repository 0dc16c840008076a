"""A scorer behind a transform of the vectors."""

from dataclasses import dataclass, replace
from typing import Self

from twinvox.arrays import Array
from twinvox.backend.scorer import Saved, Scorer, Side
from twinvox.backend.transforms import Transform
from twinvox.data.embeddings import Embeddings


@dataclass(frozen=True)
class Transformed(Scorer):
    kind = "transformed"

    transform: Transform
    scorer: Scorer

    def prepare(self, embeddings: Embeddings) -> Side:
        return self.scorer.prepare(replace(embeddings, vectors=self.transform(embeddings.vectors)))

    def score(self, enrol: Side, test: Side) -> Array:
        return self.scorer.score(enrol, test)

    def save(self) -> Saved:
        return Saved(self.transform.save(), [self.scorer])

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(Transform.load(saved.arrays), *saved.parts)
