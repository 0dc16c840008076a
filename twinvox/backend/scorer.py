"""What every back end is: each side of the trials is prepared once, and two sides give a matrix of scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from twinvox.arrays import Array
from twinvox.backend.options import Options
from twinvox.data.embeddings import Embeddings
from twinvox.data.training import Training

Side = Any  # an array with a row for each model or test, or a tuple or dataclass of such; see sides.py


@dataclass(frozen=True)
class Saved:
    """A scorer's parameters, under the names that models store, and the scorers that it wraps."""

    arrays: Mapping[str, Array] = field(default_factory=dict)
    parts: Sequence["Scorer"] = ()


class Scorer(ABC):
    kind: ClassVar[str]  # its name in model.json; models that are stored depend on it

    @abstractmethod
    def prepare(self, embeddings: Embeddings) -> Side:
        """All that depends on one side alone, with a row for each of `embeddings.groups`."""

    @abstractmethod
    def score(self, enrol: Side, test: Side) -> Array:
        """(models, tests)."""

    @abstractmethod
    def save(self) -> Saved: ...

    @classmethod
    @abstractmethod
    def load(cls, saved: Saved) -> Self: ...

    @property
    def reads_supervectors(self) -> bool:
        """If not, a cohort need not keep them."""
        return any(part.reads_supervectors for part in self.save().parts)

    @property
    def is_normalised(self) -> bool:
        """Whether its scores are measured against impostors already."""
        parts = self.save().parts
        return bool(parts) and all(part.is_normalised for part in parts)

    def get_ready(self) -> None:
        """Work that the first trial needs, and that another thread can do meanwhile."""
        for part in self.save().parts:
            part.get_ready()

    def compare(self, enrol: Embeddings, test: Embeddings) -> Array:
        """Every model against every test."""
        return self.score(self.prepare(enrol.as_enrolment()), self.prepare(test))


class BasicScorer(Scorer):
    """One that wraps no other, and so can be fitted from a training set alone."""

    @classmethod
    @abstractmethod
    def fit(cls, training: Training, options: Options) -> Self: ...


@dataclass(frozen=True)
class Preprocessed(Scorer):
    """A scorer behind a change of the embeddings that has no parameters."""

    scorer: Scorer

    @staticmethod
    @abstractmethod
    def change(embeddings: Embeddings) -> Embeddings: ...

    def prepare(self, embeddings: Embeddings) -> Side:
        return self.scorer.prepare(self.change(embeddings))

    def score(self, enrol: Side, test: Side) -> Array:
        return self.scorer.score(enrol, test)

    def save(self) -> Saved:
        return Saved(parts=[self.scorer])

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(*saved.parts)


Fit = Callable[[Training, Options], Scorer]
