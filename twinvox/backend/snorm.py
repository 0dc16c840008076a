"""Adaptive S-norm: measure each score against each side's nearest impostors in a cohort."""

import numpy as np

from twinvox.arrays import Array

NEAREST_SHARE, FEWEST, MOST = 0.25, 30, 200


def _standardise(scores: Array, cohort_scores: Array) -> Array:
    """Rows of `scores` against the top of the same rows of `cohort_scores`."""
    size = cohort_scores.shape[1]
    top = min(size, int(np.clip(NEAREST_SHARE * size, FEWEST, MOST)))
    nearest = np.partition(cohort_scores, size - top, axis=1)[:, size - top :]
    return (scores - nearest.mean(axis=1, keepdims=True)) / np.maximum(nearest.std(axis=1, keepdims=True), 1e-6)


def snorm(scores: Array, enrol_cohort: Array, test_cohort: Array) -> Array:
    """`scores` is (models, tests); the others are (models, cohort) and (tests, cohort)."""
    return (_standardise(scores, enrol_cohort) + _standardise(scores.T, test_cohort).T) / 2
