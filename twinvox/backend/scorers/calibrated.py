"""A scorer whose scores are natural logs of likelihood ratios."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.calibration import Calibration
from twinvox.backend.scorer import Saved, Scorer, Side
from twinvox.data.embeddings import Embeddings


@dataclass(frozen=True)
class Timed:
    side: Side
    seconds: Array


@dataclass(frozen=True)
class Calibrated(Scorer):
    kind = "calibrated"

    scorer: Scorer
    calibration: Calibration

    def prepare(self, embeddings: Embeddings) -> Timed:
        return Timed(self.scorer.prepare(embeddings), embeddings.group_seconds)

    def score(self, enrol: Timed, test: Timed) -> Array:
        return self.calibration(self.scorer.score(enrol.side, test.side), enrol.seconds[:, None], test.seconds[None])

    def save(self) -> Saved:
        calibration = self.calibration
        arrays = {
            "weights": calibration.weights,
            "shortness": calibration.shortness,
            "outlier_share": np.array(calibration.outlier_share),
            "rescaling": calibration.rescaling,
        }
        return Saved(arrays, [self.scorer])

    @classmethod
    def load(cls, saved: Saved) -> Self:
        arrays = saved.arrays
        share = float(arrays["outlier_share"])
        return cls(saved.parts[0], Calibration(arrays["weights"], arrays["shortness"], share, arrays["rescaling"]))
