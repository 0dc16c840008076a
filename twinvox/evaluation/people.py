"""Who speaks in each trial. Intervals resample people, and one person may stand behind several models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from twinvox.arrays import Array, compiled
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


@compiled
def _components(count: int, left: Array, right: Array) -> Array:
    """Union-find: for each node, the smallest node that the links join it to."""
    root = np.arange(count)
    for link in range(len(left)):
        a, b = left[link], right[link]
        while root[a] != a:
            root[a], a = root[root[a]], root[a]
        while root[b] != b:
            root[b], b = root[root[b]], root[b]
        root[max(a, b)] = min(a, b)
    for node in range(count):
        root[node] = root[root[node]]
    return root


def people_of(trials: Trials, members: Mapping[str, Sequence[Spoken]], tests: Mapping[str, Spoken]) -> People:
    """Models and tests are one person if they have one speaker's name, or if a target trial joins them."""
    spoken = [members[name][0] if name in members else None for name in trials.models]
    spoken += [tests.get(name) for name in trials.tests]
    names = number(np.array([who.person or who.speaker if who else "" for who in spoken]))
    model, test = names[: len(trials.models)], names[len(trials.models) :]
    joined = np.zeros(0, int) if trials.target is None else np.flatnonzero(trials.target)
    person = number(_components(names.max() + 1, model[trials.model[joined]], test[trials.test[joined]]))
    sex = np.full(person.max() + 1, "")
    for name, who in zip(names, spoken, strict=True):
        sex[person[name]] = sex[person[name]] or (who.sex if who else "")
    return People(person[model], person[test], sex[person[model]])
