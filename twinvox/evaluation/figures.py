"""The usual figures of a set of scores, for a notebook."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from twinvox.errors import InputError
from twinvox.evaluation.metrics import DEFAULT_COST, Cost, Roc


@dataclass(frozen=True)
class Metrics:
    eer: float  # a fraction
    min_dcf: float
    act_dcf: float  # this and `cllr` take the scores for log likelihood ratios
    cllr: float
    min_cllr: float
    targets: int
    nontargets: int


def metrics(scores: ArrayLike, target: ArrayLike, prior: float = DEFAULT_COST.prior) -> Metrics:
    """`target` has the shape of `scores`, and is true where both sides are one speaker."""
    values, labels = np.asarray(scores, float), np.asarray(target)
    if values.shape != labels.shape or labels.dtype.kind not in "biuf" or not np.isin(labels, (0, 1)).all():
        raise InputError(f"target must hold True or False for each score, in the shape {values.shape}.")
    if not (np.isfinite(values).all() and labels.any() and not labels.all()):
        raise InputError("the scores must be finite, and include both targets and non-targets.")
    if not 0 < prior < 1:
        raise InputError("a prior must lie between 0 and 1.")
    roc, cost = Roc(values.ravel(), labels.ravel().astype(bool)), Cost(prior)
    counts = len(roc.targets), len(roc.nontargets)
    return Metrics(roc.eer, roc.min_dcf(cost), roc.actual_dcf(cost), roc.cllr, roc.min_cllr, *counts)
