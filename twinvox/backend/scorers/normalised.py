"""Any scorer behind adaptive S-norm, with a cohort of training speakers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.options import Options
from twinvox.backend.samples import cohort_of
from twinvox.backend.scorer import Fit, Saved, Scorer, Side
from twinvox.backend.snorm import Measured, s_norm
from twinvox.data.embeddings import Embeddings
from twinvox.data.training import Training


@dataclass(frozen=True)
class Normalised(Scorer):
    kind = "normalised"

    scorer: Scorer
    cohort: Embeddings
    tests_differ: bool = False  # the scorer has another model for short tests, so enrolments meet the cohort as such

    @property
    def is_normalised(self) -> bool:
        return True

    @cached_property
    def _cohort_side(self) -> Side:
        """Its supervectors are widened once, and not again for every side that meets them."""
        levels = self.cohort.supervectors
        widened = None if levels is None else np.asarray(levels, np.float32)
        return self.scorer.prepare(replace(self.cohort, supervectors=widened).as_enrolment())

    @cached_property
    def _cohort_as_tests(self) -> Side:
        """Of unknown duration, which for a test means short."""
        return self.scorer.prepare(replace(self.cohort, seconds=np.full(len(self.cohort), np.nan)))

    def get_ready(self) -> None:
        _ = self._cohort_side

    def prepare(self, embeddings: Embeddings) -> Measured:
        side = self.scorer.prepare(embeddings)
        if self.tests_differ and embeddings.is_enrolment:
            return Measured.of(side, self.scorer.score(side, self._cohort_as_tests))
        return Measured.of(side, self.scorer.score(self._cohort_side, side).T)

    def score(self, enrol: Measured, test: Measured) -> Array:
        return s_norm(self.scorer.score(enrol.side, test.side), enrol, test)

    def save(self) -> Saved:
        arrays = {"vectors": self.cohort.vectors, "seconds": self.cohort.seconds}
        if self.cohort.supervectors is not None:
            arrays["supervectors"] = np.asarray(self.cohort.supervectors, np.int8)
        if self.tests_differ:
            arrays["tests_differ"] = np.array(True)
        return Saved(arrays, [self.scorer])

    @classmethod
    def load(cls, saved: Saved) -> Self:
        arrays = saved.arrays
        cohort = Embeddings(arrays["vectors"], arrays["seconds"], arrays.get("supervectors"))
        return cls(saved.parts[0], cohort, "tests_differ" in arrays)


def normalised(fit: Fit, tests_differ: bool = False) -> Fit:
    def fit_with_cohort(training: Training, options: Options) -> Normalised:
        scorer, cohort = fit(training, options), cohort_of(training).embeddings
        cohort = cohort if scorer.reads_supervectors else replace(cohort, supervectors=None)
        return Normalised(scorer, cohort, tests_differ)

    return fit_with_cohort
