"""The diarization error rate (DER) and the Jaccard error rate (JER), as pyannote.metrics defines them."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.errors import InputError
from twinvox.groups import number
from twinvox.io.rttm import Turn

USUAL_COLLAR = 0.25
TIME_DECIMALS = 6  # start + duration must meet the next start exactly


@dataclass(frozen=True)
class TurnErrors:
    """Times are in seconds, and count once for each speaker who talks in them. Add those of several recordings."""

    speech: float = 0.0  # in the reference
    missed: float = 0.0
    false_alarm: float = 0.0
    confused: float = 0.0
    speakers: int = 0  # in the reference
    jaccard: float = 0.0  # the sum of those speakers' errors

    def __add__(self, other: "TurnErrors") -> "TurnErrors":
        return TurnErrors(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    @property
    def der(self) -> float:
        """A fraction. With no speech to find, any false alarm makes it 1."""
        wrong = self.missed + self.false_alarm + self.confused
        return wrong / self.speech if self.speech else float(wrong > 0)

    @property
    def jer(self) -> float:
        return self.jaccard / self.speakers if self.speakers else 0.0


def _spans(turns: Iterable[Turn]) -> Array:
    return np.array([(turn.start, turn.end) for turn in turns], float).reshape(-1, 2).round(TIME_DECIMALS)


def _activity(spans: Array, owners: Array, edges: Array) -> "scipy.sparse.csr_array":
    """(owners, the stretches between edges): 1 where any of the owner's spans lies."""
    first, stop = np.searchsorted(edges, spans).T
    stretches = np.concatenate([np.zeros(0, int), *map(np.arange, first, stop)])
    shape = owners.max(initial=-1) + 1, len(edges) - 1
    return scipy.sparse.csr_array((np.ones(len(stretches)), (owners.repeat(stop - first), stretches)), shape).sign()


def turn_errors(
    reference: Sequence[Turn], hypothesis: Sequence[Turn], collar: float = USUAL_COLLAR, skip_overlap: bool = False
) -> TurnErrors:
    """Of one recording. `collar` seconds on each side of every border in the reference are not scored."""
    if not 0 <= collar < np.inf:
        raise InputError("a collar is a number of seconds, from 0.")
    reference, hypothesis = ([turn for turn in own if turn.end > turn.start] for own in (reference, hypothesis))
    true_spans, found_spans = _spans(reference), _spans(hypothesis)
    collars = np.add.outer(true_spans.ravel(), [-collar, collar]).round(TIME_DECIMALS)
    edges = np.unique(np.concatenate([[0], true_spans.ravel(), found_spans.ravel(), collars.ravel()]))
    true = _activity(true_spans, number(np.array([turn.speaker for turn in reference], str)), edges)
    found = _activity(found_spans, number(np.array([turn.speaker for turn in hypothesis], str)), edges)
    true_count, found_count = true.sum(axis=0), found.sum(axis=0)
    unscored = (_activity(collars, np.zeros(len(collars), int), edges).sum(axis=0) > 0) | (
        skip_overlap & (true_count > 1)
    )
    seconds = np.diff(edges) * ~unscored

    together = (true.multiply(seconds) @ found.T).toarray()
    rows, columns = scipy.optimize.linear_sum_assignment(together, maximize=True)
    right, true_seconds = together[rows, columns], true @ seconds
    either = true_seconds[rows] + (found @ seconds)[columns] - right
    speakers = int(np.count_nonzero(true_seconds))
    return TurnErrors(
        speech=float(true_count @ seconds),
        missed=float(np.maximum(true_count - found_count, 0) @ seconds),
        false_alarm=float(np.maximum(found_count - true_count, 0) @ seconds),
        confused=max(0.0, float(np.minimum(true_count, found_count) @ seconds - right.sum())),
        speakers=speakers,
        jaccard=speakers - float(np.sum(right[right > 0] / either[right > 0])),
    )
