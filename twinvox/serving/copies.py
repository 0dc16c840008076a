"""Know a recording again: it counts once in an enrolment, and is no fresh evidence in a test."""

from collections.abc import Sequence

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.transforms import length_norm
from twinvox.data.embeddings import Embedding
from twinvox.errors import InputError
from twinvox.features.repeats import is_mostly_from
from twinvox.serving.model import Model

LENGTH_SLACK = 0.1  # of its seconds of speech


class NotFreshError(InputError):
    code, speak_again = "not_fresh", True


class _Recordings:
    """Embeddings side by side, so that one product compares a new one with them all."""

    def __init__(self, embeddings: Sequence[Embedding], model: Model) -> None:
        vectors = np.array([own.vector for own in embeddings])
        self._directions = length_norm(vectors - model.centre).astype(np.float32)
        self._seconds = np.array([own.seconds for own in embeddings])
        self._distances = np.array([model.extractor.copy_distance(own.seconds) for own in embeddings])

    def is_copied_by(self, row: int) -> Array:
        """For each earlier recording, whether this one is all of it again, in any format."""
        seconds = self._seconds[:row]
        differ_in_length = np.abs(seconds - self._seconds[row]) > LENGTH_SLACK * seconds  # False if unknown
        cosines = self._directions[:row] @ self._directions[row]
        return (1 - cosines <= self._distances[:row]) & ~differ_in_length


def are_new(new: Sequence[Embedding], before: Sequence[Embedding], model: Model) -> Array:
    """For each of `new`, whether it is a copy neither of one `before` nor of an earlier new one."""
    everything, kept = _Recordings([*before, *new], model), np.ones(len(before) + len(new), bool)
    for row in range(len(before), len(kept)):
        kept[row] = not (everything.is_copied_by(row) & kept[:row]).any()
    return kept[len(before) :]


def _is_cut_from(new: Embedding, old: Embedding) -> bool:
    if new.fingerprints is None or old.fingerprints is None:
        return False
    return is_mostly_from(new.fingerprints, old.fingerprints)


def check_fresh(test: Embedding, name: str, enrolment: Sequence[Embedding], model: Model) -> None:
    """`enrolment` is as a store keeps it."""
    if not are_new([test], enrolment, model)[0] or any(_is_cut_from(test, old) for old in enrolment):
        raise NotFreshError(
            f"this audio is, or is mostly, what '{name}' was enrolled on, so it proves nothing. Ask for new speech."
        )
