"""PLDA as a scorer: standard with one branch, the twin model with two. backend/plda.py has the equations."""

from dataclasses import dataclass
from itertools import islice
from typing import Literal, Self

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.options import Options
from twinvox.backend.plda import Evidence, Plda
from twinvox.backend.plda_training import SpeakerSums, em_steps
from twinvox.backend.samples import cohort_of
from twinvox.backend.scorer import Fit, Saved, Scorer
from twinvox.backend.scorers.normalised import normalised
from twinvox.backend.shrinkage import shrunk
from twinvox.backend.spheres import sphere_share
from twinvox.data.embeddings import Embeddings
from twinvox.data.training import Training
from twinvox.errors import UnsupportedError

UNKNOWN_SECONDS = 1e6  # a training vector of unknown duration counts as a long one
WITHIN_SPHERE_WORTH, BETWEEN_SPHERE_WORTH = 5, 16  # vectors, and speakers, a dimension; chosen among training readers
LONG_SHAPE_WORTH = 60  # short vectors a dimension


@dataclass(frozen=True)
class PldaScorer(Scorer):
    kind = "plda"

    model: Plda
    branch_seconds: Array  # the typical speech behind each branch's training vectors, longest first

    @classmethod
    def of_one_branch(cls, model: Plda) -> Self:
        return cls(model, np.array([UNKNOWN_SECONDS]))

    def _branches(self, embeddings: Embeddings) -> Array:
        """The nearest in duration. Where that is unknown, an enrolment is taken to be long and a test short."""
        ratios = np.maximum(embeddings.seconds, 0.01)[:, None] / self.branch_seconds
        if_unknown = 0 if embeddings.is_enrolment else len(self.branch_seconds) - 1
        return np.where(np.isnan(embeddings.seconds), if_unknown, np.abs(np.log(ratios)).argmin(axis=1))

    def prepare(self, embeddings: Embeddings) -> Evidence:
        return self.model.evidence(embeddings.vectors, self._branches(embeddings), embeddings.groups)

    def score(self, enrol: Evidence, test: Evidence) -> Array:
        return self.model.score(enrol, test)

    def save(self) -> Saved:
        model = {"means": self.model.means, "loadings": self.model.loadings, "noises": self.model.noises}
        return Saved(model | {"seconds": self.branch_seconds})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        arrays = saved.arrays
        return cls(Plda(arrays["means"], arrays["loadings"], arrays["noises"]), arrays["seconds"])


def _shrunk_to_fit(model: Plda, speakers: Array, short_vectors: int) -> Plda:
    """The less, the more data there is. `speakers` has an entry for each vector of the first branch."""
    dimensions, count = model.means.shape[1], len(np.unique(speakers))
    within_amount = sphere_share(WITHIN_SPHERE_WORTH, dimensions, len(speakers) - count)
    between_amount = sphere_share(BETWEEN_SPHERE_WORTH, dimensions, count)
    return shrunk(model, within_amount, between_amount, sphere_share(LONG_SHAPE_WORTH, dimensions, short_vectors))


def plda(*branches: Literal["long", "short"]) -> Fit:
    """By EM, with a branch for each of these kinds of vector. As published, it ends there."""

    def by_em(training: Training, options: Options) -> PldaScorer:
        members = np.array([getattr(training.labels, kind) for kind in branches])  # (branches, vectors)
        if not members.any(axis=1).all():
            raise UnsupportedError("it needs both long utterances and short cuts (with --vectors, in utt2dur)")
        rows = members.any(axis=0)
        rank = options.plda_dim or training.vectors.shape[1]
        sums = SpeakerSums.of(training.vectors[rows], training.speakers[rows], members.argmax(axis=0)[rows])
        model = next(islice(em_steps(sums, rank), options.plda_iters, None))
        if options.is_shrunk:
            model = _shrunk_to_fit(model, training.speakers[members[0]], members[1:].sum())
        seconds = np.nan_to_num(training.embeddings.seconds, nan=UNKNOWN_SECONDS)
        return PldaScorer(model, np.array([np.median(seconds[own]) for own in members]))

    def fit(training: Training, options: Options) -> Scorer:
        can_normalise = options.plda_has_snorm and len(cohort_of(training)) > 1
        return (normalised(by_em, tests_differ=len(branches) > 1) if can_normalise else by_em)(training, options)

    return fit
