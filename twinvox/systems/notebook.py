"""Every system on plain arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from twinvox.arrays import Array
from twinvox.backend.curation import curate
from twinvox.backend.development import plan_development
from twinvox.backend.options import Options
from twinvox.backend.scorer import Scorer
from twinvox.data.embeddings import Embeddings
from twinvox.data.folds import assign_roles
from twinvox.data.training import UNLABELLED, Labels, Training
from twinvox.data.uses import nominal_seconds, short_ones
from twinvox.errors import InputError
from twinvox.groups import number
from twinvox.systems import find_system
from twinvox.systems.labelling import by_local_labels
from twinvox.systems.system import calibrate

FOLDS = 4


def _column(values: ArrayLike, count: int, name: str) -> Array:
    if np.shape(values) not in ((), (count,)):
        raise InputError(f"{name} must have one entry for each of the {count} vectors.")
    return np.broadcast_to(values, count)


def _embeddings(vectors: ArrayLike, seconds: ArrayLike | None, models: ArrayLike | None = None) -> Embeddings:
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
    embeddings = _embeddings(vectors, seconds)
    count = len(embeddings)
    speaker = number(_column(speakers, count, "speakers"))
    conversation = np.arange(count) if conversations is None else number(_column(conversations, count, "conversations"))
    is_local = _column(local, count, "local").astype(bool)
    return Training.of(embeddings, _labels(speaker, conversation, is_local, embeddings.seconds, short_duration))


@dataclass(frozen=True)
class Backend:
    scorer: Scorer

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
        return self.scorer.compare(_embeddings(enrol, enrol_seconds, models), _embeddings(test, test_seconds))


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
    calibrated: bool = False,
) -> Backend:
    """Train a system. Where `local` is true, a speaker's label holds only inside its conversation.

    Without `conversations`, each vector is its own. `local` is all true for plda-local, and else all false.
    A system that is tuned on development trials is always calibrated on them too.
    """
    declared, options = find_system(system), options or Options()
    local = declared.labelling is by_local_labels if local is None else local
    training = training_set(vectors, speakers, seconds, conversations, local, short_duration)
    if not (calibrated or declared.is_tuned):
        return Backend(declared.fit(training, options))
    training, _ = curate(training, options)
    development = plan_development(training)
    tuned = declared.tuned(development, options)
    scorer = tuned.fit(training, options)
    return Backend(calibrate(scorer, tuned.held_out_scores(development, options, scorer), development, options))
