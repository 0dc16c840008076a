"""Try systems in the simulated places, to learn each one's caution."""

from functools import cached_property

import numpy as np

from twinvox.backend.caution import Caution
from twinvox.backend.caution_training import Visit, fit_caution
from twinvox.backend.options import Options
from twinvox.data.training import Training
from twinvox.extractors import EXTRACTORS
from twinvox.recipe.places import SimulatedPlaces
from twinvox.recipe.training_data import TrainingData
from twinvox.systems import System


class PlaceTrials:
    def __init__(self, places: SimulatedPlaces, data: TrainingData) -> None:
        self._places, self._data = places, data

    @cached_property
    def _tried(self) -> Training:
        return self._data.curated.take(np.isin(self._data.curated.labels.side, self._places.tried_sides))

    @cached_property
    def _visits(self) -> list[list[Visit]]:
        persons = zip(self._tried.labels.side.tolist(), self._tried.speakers.tolist(), strict=True)
        return list(self._places.visits(dict(persons)))

    def caution(self, system: System, options: Options) -> Caution:
        """By a scorer that has not met the voices of these trials, under whatever label they recur."""
        training = self._data.curated
        scorer = system.fit(training.take(~np.isin(training.speakers, self._tried.speakers)), options)
        least = EXTRACTORS[self._data.extraction.name].place_lifts.unforeseen
        return fit_caution(scorer, self._places.space, self._visits, least)
