"""Know a recording again: it counts once in an enrolment, and is no fresh evidence in a test."""

from collections.abc import Sequence

from twinvox.backend.transforms import length_norm
from twinvox.data.embeddings import Embedding
from twinvox.errors import InputError
from twinvox.features.repeats import is_mostly_from
from twinvox.serving.model import Model

LENGTH_SLACK = 0.1  # of its seconds of speech


class NotFreshError(InputError):
    code, speak_again = "not_fresh", True


def is_a_copy(new: Embedding, old: Embedding, model: Model) -> bool:
    """Of the whole recording, in any format."""
    differ_in_length = abs(old.seconds - new.seconds) > LENGTH_SLACK * old.seconds  # False if unknown
    cosine = length_norm(old.vector - model.centre) @ length_norm(new.vector - model.centre)
    return bool(1 - cosine <= model.extractor.copy_distance(old.seconds) and not differ_in_length)


def _is_cut_from(new: Embedding, old: Embedding) -> bool:
    if new.fingerprints is None or old.fingerprints is None:
        return False
    return is_mostly_from(new.fingerprints, old.fingerprints)


def check_fresh(test: Embedding, name: str, enrolment: Sequence[Embedding], model: Model) -> None:
    """`enrolment` is as a store keeps it."""
    if any(is_a_copy(test, old, model) or _is_cut_from(test, old) for old in enrolment):
        raise NotFreshError(
            f"this audio is, or is mostly, what '{name}' was enrolled on, so it proves nothing. Ask for new speech."
        )
