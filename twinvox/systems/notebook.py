"""Every back end on plain arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from twinvox.arrays import Array
from twinvox.backend.development import assign_roles, nominal_seconds, short_ones
from twinvox.data.embeddings import UNLABELLED, Embeddings, Labels
from twinvox.errors import InputError
from twinvox.groups import first_of_each, number
from twinvox.systems import Fitted, Options, find_system

FOLDS = 4


def _embeddings(vectors: ArrayLike, seconds: ArrayLike | None, models: ArrayLike | None = None) -> Embeddings:
    matrix = np.atleast_2d(np.asarray(vectors, float))
    if matrix.ndim != 2 or not np.isfinite(matrix).all():
        raise InputError("vectors must be a (utterances, dimensions) array of finite numbers.")
    durations = _column(np.nan if seconds is None else seconds, len(matrix), "seconds").astype(float)
    return Embeddings(
        matrix, durations, models=None if models is None else number(_column(models, len(matrix), "models"))
    )


def _column(values: ArrayLike, count: int, name: str) -> Array:
    if np.shape(values) not in ((), (count,)):
        raise InputError(f"{name} must have one entry for each of the {count} vectors.")
    return np.broadcast_to(values, count)


@dataclass(frozen=True)
class Backend:
    fitted: Fitted

    def score(
        self,
        enrol: ArrayLike,
        test: ArrayLike,
        *,
        models: ArrayLike | None = None,
        enrol_seconds: ArrayLike | None = None,
        test_seconds: ArrayLike | None = None,
    ) -> Array:
        """(models, tests). Enrolment vectors with one label in `models` are one model; rows follow sorted labels."""
        return self.fitted.score(_embeddings(enrol, enrol_seconds, models), _embeddings(test, test_seconds))


def fit(
    system: str,
    vectors: ArrayLike,
    speakers: ArrayLike,
    *,
    seconds: ArrayLike | None = None,
    conversations: ArrayLike | None = None,
    local: ArrayLike | None = None,
    short_duration: float = 10,
    options: Options | None = None,
) -> Backend:
    """Train a system. Where `local` is true, a speaker's label holds only inside its conversation.

    Without `conversations`, each vector is its own. `local` is all true for plda-local, and else all false.
    """
    embeddings = _embeddings(vectors, seconds)
    count, declared = len(embeddings), find_system(system)
    speaker = number(_column(speakers, count, "speakers"))
    conversation = np.arange(count) if conversations is None else number(_column(conversations, count, "conversations"))
    is_local = _column(declared.labels == "local" if local is None else local, count, "local").astype(bool)
    side = number(conversation * (speaker.max() + 1) + speaker)
    person = np.where(is_local, speaker.max() + 1 + side, speaker)
    heads = first_of_each(side)
    roles = assign_roles(
        person[heads].tolist(), conversation[heads].tolist(), [""] * len(heads), [False] * len(heads), FOLDS
    )
    role = np.argsort(side[heads])[side]
    labels = Labels(
        kind=np.where(short_ones(embeddings.seconds, short_duration), "short", "long"),
        speaker=np.where(is_local, UNLABELLED, speaker),
        local=np.where(is_local, side, UNLABELLED),
        conversation=conversation,
        side=side,
        first=np.arange(count),
        stop=np.arange(count) + 1,
        nominal=nominal_seconds(embeddings.seconds),
        sex=np.full(count, ""),
        corpus=np.full(count, ""),
        agent=np.zeros(count, bool),
        **{name: values[role] for name, values in vars(roles).items()},
    )
    return Backend(declared.fit(declared.view(embeddings, labels), options or Options()))
