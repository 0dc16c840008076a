"""The trials that two lists share, so that two sets of scores can be compared on the same ones."""

from collections.abc import Sequence

import numpy as np

from twinvox.arrays import Array
from twinvox.groups import number
from twinvox.io.trials import Trials


def _common_numbers(first: Sequence[str], second: Sequence[str]) -> list[Array]:
    return np.split(number(np.array([*first, *second])), [len(first)])


def shared_lines(first: Trials, second: Trials) -> tuple[Array, Array]:
    """The line of each shared trial in both lists, in the order of the first. Trials are matched by their two ids."""
    models, tests = _common_numbers(first.models, second.models), _common_numbers(first.tests, second.tests)
    stride = len(first.tests) + len(second.tests)
    codes = [
        models[n][own.model].astype(np.int64) * stride + tests[n][own.test] for n, own in enumerate((first, second))
    ]
    _, in_first, in_second = np.intersect1d(codes[0], codes[1], return_indices=True)
    order = np.argsort(in_first)
    return in_first[order], in_second[order]
