"""Adaptive S-norm: measure each score against each side's nearest impostors in a cohort."""

from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.scorer import Side

NEAREST_SHARE, FEWEST, MOST = 0.25, 30, 200


@dataclass(frozen=True)
class Measured:
    """A side, with the mean and deviation of each row's highest scores against the cohort."""

    side: Side
    mean: Array
    deviation: Array

    @staticmethod
    def of(side: Side, cohort_scores: Array) -> "Measured":
        """`cohort_scores` is (rows, cohort)."""
        size = cohort_scores.shape[1]
        others = size - min(size, int(np.clip(NEAREST_SHARE * size, FEWEST, MOST)))
        nearest = np.partition(np.ascontiguousarray(cohort_scores), others, axis=1)[:, others:]
        return Measured(side, nearest.mean(axis=1), np.maximum(nearest.std(axis=1), 1e-6))


def s_norm(scores: Array, enrol: Measured, test: Measured) -> Array:
    by_model = (scores - enrol.mean[:, None]) / enrol.deviation[:, None]
    by_test = (scores - test.mean) / test.deviation
    return (by_model + by_test) / 2
