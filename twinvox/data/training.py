"""A training set: embeddings, what is known of each, and who counts as one speaker."""

from dataclasses import dataclass, fields, replace

import numpy as np

from twinvox.arrays import Array
from twinvox.data.embeddings import Embeddings
from twinvox.groups import number

UNLABELLED = -1


@dataclass(frozen=True)
class Labels:
    """One entry a training vector. Speakers, conversations and sides are numbers."""

    speaker: Array  # the global label, or UNLABELLED
    local: Array  # the label inside its conversation, or UNLABELLED
    conversation: Array
    side: Array
    sex: Array  # "m", "f" or ""
    corpus: Array
    fold: Array
    first: Array  # the stretch of its side that the vector covers
    stop: Array
    nominal: Array  # the duration that it was cut to, in seconds; infinite for whole utterances

    # What it may be used for. A vector can have several uses.
    long: Array
    short: Array  # a cut of --short-duration
    tile: Array  # the tiles hold all the speech, once
    development: Array  # in development trials
    enrolment: Array  # there, only as an enrolment
    reference: Array  # in a cohort

    agent: Array
    suspect: Array  # its side seems to hold another speaker

    def take(self, rows: Array) -> "Labels":
        return Labels(**{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    @property
    def pooled(self) -> Array:
        """The local label where there is one, else the global one."""
        return np.where(self.local != UNLABELLED, self.local + self.speaker.max(initial=0) + 1, self.speaker)

    @property
    def furthest(self) -> Array:
        """The global label where there is one, else the local one; numbered from 0."""
        return number(np.where(self.speaker != UNLABELLED, self.speaker, self.pooled))


@dataclass(frozen=True)
class Training:
    embeddings: Embeddings
    labels: Labels
    speakers: Array  # who counts as one speaker; each system has its own view of that
    place_directions: Array | None = None  # along which simulated places move supervectors, or else vectors

    @staticmethod
    def of(embeddings: Embeddings, labels: Labels) -> "Training":
        return Training(embeddings, labels, labels.furthest)

    def __len__(self) -> int:
        return len(self.speakers)

    @property
    def vectors(self) -> Array:
        return self.embeddings.vectors

    @property
    def long(self) -> "Training":
        return self.take(self.labels.long)

    @property
    def centre(self) -> Array:
        return self.vectors[self.labels.tile].mean(axis=0, dtype=float)

    def take(self, rows: Array) -> "Training":
        return Training(self.embeddings.take(rows), self.labels.take(rows), self.speakers[rows], self.place_directions)

    def with_vectors(self, vectors: Array) -> "Training":
        return replace(self, embeddings=replace(self.embeddings, vectors=vectors))
