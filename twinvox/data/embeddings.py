"""What extractors give and scorers take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike

from twinvox.arrays import Array


@dataclass(frozen=True)
class LazyRows:
    """A matrix too large to hold. Indexing it costs nothing; `np.asarray` loads the rows that are left."""

    loaders: Array  # of objects: for each row, a function that returns it

    @staticmethod
    def of(loaders: Sequence[Callable[[], Array]]) -> "LazyRows":
        return LazyRows(np.array(loaders, object))

    def __len__(self) -> int:
        return len(self.loaders)

    def __getitem__(self, rows: Array | slice) -> "LazyRows":
        return LazyRows(self.loaders[rows])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        first = self.loaders[0]()
        matrix = np.empty((len(self), first.size), dtype or first.dtype)
        for row, load in enumerate(self.loaders):
            matrix[row] = (load() if row else first).ravel()
        return matrix


@dataclass(frozen=True)
class Talker:
    """One of several speakers in a recording."""

    start: float  # of its first turn
    seconds: float  # of all its turns


@dataclass(frozen=True)
class Embedding:
    vector: Array
    seconds: float  # of speech; NaN if unknown
    supervector: Array | None = None
    fingerprints: Array | None = None  # of its audio, one a frame, by which a store knows that audio again
    talkers: tuple[Talker, ...] = ()  # if its audio is a blend of several speakers


@dataclass(frozen=True)
class Embeddings:
    vectors: Array  # (utterances, dimensions)
    seconds: Array
    supervectors: Array | LazyRows | None = None
    models: Array | None = None  # only for enrolments: the model, numbered from 0, that each row belongs to

    @staticmethod
    def stack(embeddings: Sequence[Embedding], models: Array | None = None) -> "Embeddings":
        has_supervectors = all(embedding.supervector is not None for embedding in embeddings)
        return Embeddings(
            np.array([embedding.vector for embedding in embeddings]),
            np.array([embedding.seconds for embedding in embeddings], float),
            np.array([embedding.supervector for embedding in embeddings]) if has_supervectors else None,
            models,
        )

    @staticmethod
    def of_models(enrolments: Sequence[Sequence[Embedding]]) -> "Embeddings":
        owners = np.repeat(np.arange(len(enrolments)), [len(own) for own in enrolments])
        return Embeddings.stack([embedding for own in enrolments for embedding in own], owners)

    @staticmethod
    def join(parts: Sequence["Embeddings"]) -> "Embeddings":
        """Their rows, with no models. Supervectors have to be lazy ones."""
        vectors, seconds = np.vstack([own.vectors for own in parts]), np.hstack([own.seconds for own in parts])
        loaders = [own.supervectors.loaders for own in parts if isinstance(own.supervectors, LazyRows)]
        return Embeddings(vectors, seconds, LazyRows(np.hstack(loaders)) if loaders else None)

    def __len__(self) -> int:
        return len(self.vectors)

    @property
    def is_enrolment(self) -> bool:
        return self.models is not None

    @property
    def groups(self) -> Array:
        """For each row, its row in a prepared side: its model's, or for a test its own."""
        return np.arange(len(self)) if self.models is None else self.models

    @property
    def group_seconds(self) -> Array:
        return np.bincount(self.groups, self.seconds)

    def as_enrolment(self) -> "Embeddings":
        """Each row is a model, unless models are given already."""
        return replace(self, models=self.groups)

    def take(self, rows: Array, models: Array | None = None) -> "Embeddings":
        supervectors = None if self.supervectors is None else self.supervectors[rows]
        return Embeddings(self.vectors[rows], self.seconds[rows], supervectors, models)
