"""Embeddings and training sets from a notebook's plain arrays."""

import numpy as np
from numpy.typing import ArrayLike

from twinvox.arrays import Array
from twinvox.data.embeddings import Embeddings
from twinvox.data.folds import assign_roles
from twinvox.data.training import UNLABELLED, Labels, Training
from twinvox.data.uses import nominal_seconds, short_ones
from twinvox.errors import InputError
from twinvox.groups import number

FOLDS = 4


def _column(values: ArrayLike, count: int, name: str) -> Array:
    if np.shape(values) not in ((), (count,)):
        raise InputError(f"{name} must have one entry for each of the {count} vectors.")
    return np.broadcast_to(values, count)


def embeddings_of(vectors: ArrayLike, seconds: ArrayLike | None, models: ArrayLike | None = None) -> Embeddings:
    matrix = np.atleast_2d(np.asarray(vectors, float))
    if matrix.ndim != 2 or not np.isfinite(matrix).all():
        raise InputError("vectors must be a (utterances, dimensions) array of finite numbers.")
    durations = _column(np.nan if seconds is None else seconds, len(matrix), "seconds").astype(float)
    groups = None if models is None else number(_column(models, len(matrix), "models"))
    return Embeddings(matrix, durations, models=groups)


def _labels(speaker: Array, conversation: Array, is_local: Array, seconds: Array, short_duration: float) -> Labels:
    count, side = len(speaker), number(conversation * (speaker.max() + 1) + speaker)
    person = np.where(is_local, speaker.max() + 1 + side, speaker)
    first_row_of_side = np.unique(side, return_index=True)[1]
    heads = np.sort(first_row_of_side)
    roles = assign_roles(
        person[heads].tolist(), conversation[heads].tolist(), [""] * len(heads), [False] * len(heads), FOLDS
    )
    role = np.searchsorted(heads, first_row_of_side)[side]
    short, unknown, never = short_ones(seconds, short_duration), np.full(count, ""), np.zeros(count, bool)
    return Labels(
        speaker=np.where(is_local, UNLABELLED, speaker),
        local=np.where(is_local, side, UNLABELLED),
        conversation=conversation,
        side=side,
        sex=unknown,
        corpus=unknown,
        fold=roles.fold[role],
        first=np.arange(count),
        stop=np.arange(count) + 1,
        nominal=nominal_seconds(seconds),
        long=~short,
        short=short,
        tile=~never,
        development=roles.development[role],
        enrolment=never,
        reference=roles.reference[role],
        agent=never,
        suspect=never,
    )


def training_set(
    vectors: ArrayLike,
    speakers: ArrayLike,
    seconds: ArrayLike | None = None,
    conversations: ArrayLike | None = None,
    local: ArrayLike = False,
    short_duration: float = 10,
) -> Training:
    embeddings = embeddings_of(vectors, seconds)
    count = len(embeddings)
    speaker = number(_column(speakers, count, "speakers"))
    conversation = np.arange(count) if conversations is None else number(_column(conversations, count, "conversations"))
    is_local = _column(local, count, "local").astype(bool)
    return Training.of(embeddings, _labels(speaker, conversation, is_local, embeddings.seconds, short_duration))
