"""A scorer that has been adapted to one place. Of the voices that it was adapted on, it keeps only their average."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.calibration import Calibration
from twinvox.backend.scorer import Saved, Scorer, Side
from twinvox.data.embeddings import Embeddings


@dataclass(frozen=True)
class Placed:
    side: Side
    seconds: Array
    likeness: Array  # each row's score against the average voice: how much of the place it carries


@dataclass(frozen=True)
class Localised(Scorer):
    """Only the test's likeness is taken off. An enrolment may be among the recordings that were averaged."""

    kind = "localised"

    scorer: Scorer
    average: Embeddings
    weight: float
    line: Calibration  # brings the place's strangers back to where the model expects strangers

    @cached_property
    def _average_side(self) -> Side:
        return self.scorer.prepare(self.average.as_enrolment())

    def prepare(self, embeddings: Embeddings) -> Placed:
        side = self.scorer.prepare(embeddings)
        return Placed(side, embeddings.group_seconds, self.scorer.score(self._average_side, side)[0])

    def score(self, enrol: Placed, test: Placed) -> Array:
        """Never above the scorer's own, since a few voices may be unlike one another by chance."""
        scores = self.scorer.score(enrol.side, test.side)
        return np.minimum(scores, self.line(scores - self.weight * test.likeness, enrol.seconds[:, None], test.seconds))

    def save(self) -> Saved:
        arrays = {"weight": np.array(self.weight), "line": self.line.weights, "shortness": self.line.shortness}
        arrays |= {"vectors": self.average.vectors, "seconds": self.average.seconds}
        if self.average.supervectors is not None:
            arrays["supervectors"] = np.asarray(self.average.supervectors)
        return Saved(arrays, [self.scorer])

    @classmethod
    def load(cls, saved: Saved) -> Self:
        arrays = saved.arrays
        average = Embeddings(arrays["vectors"], arrays["seconds"], arrays.get("supervectors"))
        return cls(
            saved.parts[0], average, float(arrays["weight"]), Calibration(arrays["line"], arrays["shortness"], 0)
        )
