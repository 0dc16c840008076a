"""A run's plan: where its embeddings come from, and where its scorers do. The steps that it takes follow from those."""

from dataclasses import dataclass
from typing import TypeVar

from twinvox.recipe.backends import Backends, ModelsBackend, TrainedBackends
from twinvox.recipe.extraction.interface import Extraction
from twinvox.recipe.extraction.ivectors import TrainedIvectors
from twinvox.recipe.extraction.model import ModelsExtractor
from twinvox.recipe.extraction.network import PretrainedNetwork
from twinvox.recipe.extraction.vectors import ModelsVectors, ReadyVectors
from twinvox.recipe.given_model import GivenModel
from twinvox.recipe.settings import Settings
from twinvox.workflow.experiment import Experiment

Choice = TypeVar("Choice")
_CHOICES = TrainedIvectors, PretrainedNetwork, ReadyVectors, ModelsExtractor, TrainedBackends, ModelsBackend
_OPTIONAL = "fetch_detector", "simulate_places"


@dataclass(frozen=True)
class Plan:
    corpus: str | None
    extraction: Extraction
    backends: Backends

    @property
    def steps(self) -> list[str]:
        lists = [f"make_{self.corpus}"] if self.corpus else []
        extraction = [
            *self.extraction.steps,
            *(name for name, is_run in self.extraction.optional_steps.items() if is_run),
        ]
        return [*lists, "prepare_data", *extraction, *self.backends.steps, "compute_metrics", "make_report"]

    def skips(self, step: str) -> bool:
        """True for a step that only other plans have."""
        return step not in self.steps and (step in _OPTIONAL or any(step in choice.steps for choice in _CHOICES))

    def part(self, kind: type[Choice]) -> Choice:
        """The extraction or the back ends, for a step that only plans with that kind have."""
        return next(part for part in (self.extraction, self.backends) if isinstance(part, kind))


def plan_of(settings: Settings, exp: Experiment) -> Plan:
    extraction: Extraction
    if settings.model:
        given = GivenModel(settings.model, settings.input_kind)
        extraction = (ModelsVectors if settings.vectors else ModelsExtractor)(settings, exp, given)
        return Plan(None, extraction, ModelsBackend(settings, exp, given))
    if settings.vectors:
        extraction = ReadyVectors(settings, exp)
    else:
        extraction = (PretrainedNetwork if settings.has_network else TrainedIvectors)(settings, exp)
    return Plan(settings.corpus, extraction, TrainedBackends(settings, exp))
