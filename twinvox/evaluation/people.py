"""Who speaks in each trial. Intervals resample people, and one person may stand behind several models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.groups import number
from twinvox.io.trials import Trials


class Spoken(Protocol):
    @property
    def speaker(self) -> str: ...
    @property
    def person(self) -> str: ...
    @property
    def sex(self) -> str: ...


@dataclass(frozen=True)
class People:
    of_model: Array
    of_test: Array
    model_sex: Array  # "m", "f" or ""

    def of_trials(self, trials: Trials) -> tuple[Array, Array]:
        return self.of_model.astype(np.int32)[trials.model], self.of_test.astype(np.int32)[trials.test]


def _components(count: int, left: Array, right: Array) -> Array:
    """For each node, the number of the group that the links join it to; groups count up in order of first node."""
    links = scipy.sparse.coo_array((np.ones(len(left), bool), (left, right)), shape=(count, count))
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1]


def people_of(trials: Trials, members: Mapping[str, Sequence[Spoken]], tests: Mapping[str, Spoken]) -> People:
    """Models and tests are one person if they have one speaker's name, or if a target trial joins them."""
    spoken = [members[name][0] if name in members else None for name in trials.models]
    spoken += [tests.get(name) for name in trials.tests]
    names = number(np.array([who.person or who.speaker if who else "" for who in spoken]))
    model, test = names[: len(trials.models)], names[len(trials.models) :]
    joined = np.zeros(0, int) if trials.target is None else np.flatnonzero(trials.target)
    person = _components(names.max() + 1, model[trials.model[joined]], test[trials.test[joined]])
    sex = np.full(person.max() + 1, "")
    for name, who in zip(names, spoken, strict=True):
        sex[person[name]] = sex[person[name]] or (who.sex if who else "")
    return People(person[model], person[test], sex[person[model]])
