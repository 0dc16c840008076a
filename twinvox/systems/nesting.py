"""Figures from the development trials, for which nothing is chosen or calibrated on the trials that judge it."""

from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.development import Development, Fold
from twinvox.backend.impostors import ImpostorScale
from twinvox.backend.options import Options
from twinvox.progress import progress_bar
from twinvox.systems.system import System, fit_calibration


@dataclass(frozen=True)
class Nested:
    """One entry a development trial."""

    scores: Array
    llr: Array


def _chosen_without(fold: Fold, system: System, development: Development, options: Options) -> tuple[Array, Array]:
    """The scores of this fold's trials and of the others', by what the others alone would choose."""
    inner = development.without(fold)
    chosen = system.tuned(inner, options)
    return development.only(fold).scores(chosen.fit, options), inner.scores(chosen.fit, options)


def nest(system: System, held_out: Array, scale: ImpostorScale, development: Development, options: Options) -> Nested:
    """`held_out` is what `System.held_out_scores` gave, on this scale. Raises UnsupportedError if speakers are few."""
    scores, llr = np.empty((2, len(held_out)))
    with progress_bar("choosing without each fold", len(development.folds)) as bar:
        for fold in development.folds:
            lines = development.lines_of(fold)
            own, others = held_out[lines], held_out[~lines]
            if system.is_tuned:
                own, others = map(scale.restore, _chosen_without(fold, system, development, options))
            calibration = fit_calibration(others.astype(float), development.without(fold), options)
            scores[lines], llr[lines] = own, calibration(own, *development.trials.seconds[lines].T)
            bar.update()
    return Nested(scores, llr)
