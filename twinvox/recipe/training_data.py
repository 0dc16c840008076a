"""The training set that stages 7 and 8 share, loaded and curated when a step first needs it."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from twinvox.backend.curation import Doubts, curate
from twinvox.backend.development import Development, plan_development
from twinvox.data.training import Training
from twinvox.errors import UnsupportedError
from twinvox.recipe.embedding_tables import load_training
from twinvox.recipe.extraction.interface import TrainingExtraction
from twinvox.recipe.places import SimulatedPlaces
from twinvox.recipe.plan import Plan


class TrainingData:
    def __init__(self, plan: Plan, with_places: bool = True) -> None:
        self.extraction = plan.part(TrainingExtraction)
        self.places = SimulatedPlaces(self.extraction.exp) if with_places and "simulate_places" in plan.steps else None
        self._settings = self.extraction.settings

    @property
    def inputs(self) -> list[str]:
        """With `settings`, all that it is made from."""
        return self.extraction.training_inputs if self._settings.has_training else []

    @property
    def settings(self) -> dict[str, object]:
        return {"short_duration": self._settings.short_duration, "linking": "linking" not in self._settings.without}

    @cached_property
    def _loaded(self) -> tuple[Training, list[str]]:
        return load_training(self.extraction, self._settings.short_duration)

    @cached_property
    def _curation(self) -> tuple[Training, Doubts]:
        training, _ = self._loaded
        return curate(training, self._settings.backend_options()) if len(training) else (training, Doubts({}, []))

    @property
    def ids(self) -> list[str]:
        return self._loaded[1]

    @cached_property
    def curated(self) -> Training:
        training, _ = self._curation
        if self.places:
            with suppress(UnsupportedError):
                return replace(training, place_directions=self.places.space.directions)
        return training

    @property
    def doubts(self) -> Doubts:
        return self._curation[1]

    @cached_property
    def development(self) -> Development:
        """Raises UnsupportedError if no speakers can be held out."""
        if not len(self.curated):
            raise UnsupportedError("it needs --train or --local-train")
        return plan_development(self.curated)
