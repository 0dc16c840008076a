"""What back ends take: vectors, their labels for training, and trials."""

from dataclasses import dataclass, fields, replace
from typing import Protocol

import numpy as np

from twinvox.arrays import Array

UNLABELLED = -1


class Rows(Protocol):
    """An array, or something that fetches rows from disk as an array would."""

    def __getitem__(self, rows: Array, /) -> Array: ...


@dataclass(frozen=True)
class _Subset:
    whole: Rows
    rows: Array

    def __getitem__(self, rows: Array, /) -> Array:
        return self.whole[self.rows[rows]]


@dataclass(frozen=True)
class Embeddings:
    vectors: Array  # (utterances, dimensions)
    seconds: Array  # of speech; NaN where unknown
    supervectors: Rows | None = None
    models: Array | None = None  # for enrolment: the model, numbered from 0, that each row belongs to

    def __len__(self) -> int:
        return len(self.vectors)

    @property
    def groups(self) -> Array:
        return np.arange(len(self)) if self.models is None else self.models

    def take(self, rows: Array, models: Array | None = None) -> "Embeddings":
        supervectors = None if self.supervectors is None else _Subset(self.supervectors, rows)
        return Embeddings(self.vectors[rows], self.seconds[rows], supervectors, models)


@dataclass(frozen=True)
class Labels:
    """One entry a training vector. Speakers, conversations and sides are numbers."""

    kind: Array  # "long", "short", or for `best` alone "tile", "enroll" and "test"
    speaker: Array  # the global label, or UNLABELLED
    local: Array  # the label inside its conversation, or UNLABELLED
    conversation: Array
    side: Array  # one speaker's part of one conversation
    first: Array  # the stretch of its side that the vector covers
    stop: Array
    nominal: Array  # the duration that it was cut to, in seconds; infinite for whole utterances
    fold: Array
    sex: Array  # "m", "f" or ""
    corpus: Array
    agent: Array
    development: Array  # whether it may take part in development trials
    reference: Array  # whether it may serve in a cohort

    def take(self, rows: Array) -> "Labels":
        return Labels(**{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    @property
    def pooled(self) -> Array:
        """The local label where there is one, else the global one."""
        return np.where(self.local != UNLABELLED, self.local + self.speaker.max() + 1, self.speaker)


@dataclass(frozen=True)
class Training:
    """`classes` and `branches` are a system's own view: who counts as one speaker, and which vectors are alike."""

    embeddings: Embeddings
    labels: Labels
    classes: Array
    branches: Array

    def take(self, rows: Array) -> "Training":
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Training(self.embeddings.take(rows), self.labels.take(rows), self.classes[rows], self.branches[rows])

    def with_vectors(self, vectors: Array) -> "Training":
        return replace(self, embeddings=replace(self.embeddings, vectors=vectors))
