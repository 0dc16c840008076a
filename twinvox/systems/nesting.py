"""Figures from the development trials, for which nothing is chosen or calibrated on the trials that judge it."""

from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.development import Development
from twinvox.backend.impostors import ImpostorScale
from twinvox.backend.options import Options
from twinvox.progress import progress_bar
from twinvox.systems.system import System, fit_calibration


@dataclass(frozen=True)
class Nested:
    """One entry a development trial."""

    scores: Array
    llr: Array


def nest(system: System, held_out: Array, scale: ImpostorScale, development: Development, options: Options) -> Nested:
    """`held_out` is what `System.held_out_scores` gave, on this scale. Raises UnsupportedError if speakers are few."""
    scores, llr = np.empty((2, len(held_out)))
    with progress_bar("choosing without each fold", len(development.folds)) as bar:
        for fold in development.folds:
            lines, inner = development.lines_of(fold), development.without(fold)
            own, others = held_out[lines], held_out[~lines]
            if system.is_tuned:
                fit = system.tuned(inner, options).fit
                own, others = (scale.restore(part.scores(fit, options)) for part in (development.only(fold), inner))
            calibration = fit_calibration(others.astype(float), inner, options)
            scores[lines], llr[lines] = own, calibration(own, *development.trials.seconds[lines].T)
            bar.update()
    return Nested(scores, llr)
