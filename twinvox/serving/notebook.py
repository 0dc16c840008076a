"""Every system on plain arrays."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from numpy.typing import ArrayLike

from twinvox.arrays import Array
from twinvox.backend.curation import curate
from twinvox.backend.development import plan_development
from twinvox.backend.options import Options
from twinvox.backend.scorer import Scorer
from twinvox.data.from_arrays import embeddings_of, training_set
from twinvox.errors import InputError
from twinvox.extractors.given import GivenVectors
from twinvox.serving import model_folder
from twinvox.serving.model import Model
from twinvox.systems import find_system
from twinvox.systems.labelling import by_local_labels
from twinvox.systems.system import calibrate
from twinvox.workflow.files import new_folder


@dataclass(frozen=True)
class Backend:
    scorer: Scorer
    _model: Model | None = None  # only a calibrated back end makes one

    def score(
        self,
        enrol: ArrayLike,
        test: ArrayLike,
        *,
        models: ArrayLike | None = None,
        enrol_seconds: ArrayLike | None = None,
        test_seconds: ArrayLike | None = None,
    ) -> Array:
        """(models, tests). Enrolment vectors with one label in `models` are one model; rows follow sorted labels."""
        return self.scorer.compare(embeddings_of(enrol, enrol_seconds, models), embeddings_of(test, test_seconds))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Into a new folder, as a model that takes ready vectors."""
        if self._model is None:
            raise InputError("a model gives calibrated ratios. Fit the back end with calibrated=True, and save that.")
        with new_folder(Path(folder)) as draft:
            model_folder.save(replace(self._model, folder=draft))


def fit(
    system: str,
    vectors: ArrayLike,
    speakers: ArrayLike,
    *,
    seconds: ArrayLike | None = None,
    conversations: ArrayLike | None = None,
    local: ArrayLike | None = None,
    short_duration: float = 10,
    options: Options | None = None,
    calibrated: bool = False,
) -> Backend:
    """Train a system. Where `local` is true, a speaker's label holds only inside its conversation.

    Without `conversations`, each vector is its own. `local` is all true for plda-local, and else all false.
    A system that is tuned on development trials is always calibrated on them too.
    """
    declared, options = find_system(system), options or Options()
    local = declared.labelling is by_local_labels if local is None else local
    training = training_set(vectors, speakers, seconds, conversations, local, short_duration)
    if not (calibrated or declared.is_tuned):
        return Backend(declared.fit(training, options))
    training, _ = curate(training, options)
    development = plan_development(training)
    tuned = declared.tuned(development, options)
    scorer = tuned.fit(training, options)
    held_out, trials = tuned.held_out_scores(development, options, scorer), development.trials
    scorer = calibrate(scorer, held_out, development, options)
    extractor, rates = GivenVectors(training.centre), trials.rates(scorer.calibration(held_out, *trials.seconds.T))
    return Backend(scorer, Model(Path(), system, extractor, extractor.identity, training.centre, scorer, rates))
