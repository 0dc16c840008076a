"""Who counts as one speaker. The local paper calls the last three GT, LT and Pool."""

from dataclasses import replace

import numpy as np

from twinvox.arrays import Array
from twinvox.data.training import UNLABELLED, Training
from twinvox.errors import UnsupportedError

NO_GLOBAL_LABELS, NO_LOCAL_LABELS = "it needs speaker labels, from --train", "it needs --local-train"


def _require(labels: Array, reason: str) -> None:
    if np.all(labels == UNLABELLED):
        raise UnsupportedError(reason)


def _labelled_as(training: Training, speakers: Array) -> Training:
    return replace(training, speakers=speakers).take(speakers != UNLABELLED)


def by_linked_labels(training: Training) -> Training:
    """Whatever labels there are, as curation has left them."""
    return training


def by_global_labels(training: Training) -> Training:
    _require(training.labels.speaker, NO_GLOBAL_LABELS)
    return _labelled_as(training, training.labels.speaker)


def by_local_labels(training: Training) -> Training:
    """The global labels are wiped, so that nothing after this can use them."""
    _require(training.labels.local, NO_LOCAL_LABELS)
    labels = replace(training.labels, speaker=np.full(len(training), UNLABELLED))
    return _labelled_as(replace(training, labels=labels), labels.local)


def by_pooled_labels(training: Training) -> Training:
    _require(training.labels.local, NO_LOCAL_LABELS)
    _require(training.labels.speaker, NO_GLOBAL_LABELS)
    return _labelled_as(training, training.labels.pooled)
