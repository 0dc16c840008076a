"""Rows of a prepared side, whatever a scorer has built it from: arrays, and tuples or dataclasses of them."""

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass, replace

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.scorer import Side


def _for_each_array(work: Callable[[Sequence[Array]], Array], sides: Sequence[Side]) -> Side:
    """A side of the same build, each of whose arrays is `work` on the arrays in that place."""
    first = sides[0]
    if isinstance(first, tuple):
        return tuple(_for_each_array(work, parts) for parts in zip(*sides, strict=True))
    if is_dataclass(first) and not isinstance(first, type):
        parts = {field.name: [getattr(side, field.name) for side in sides] for field in fields(first)}
        return replace(first, **{name: _for_each_array(work, own) for name, own in parts.items()})
    return work(sides)


def take(side: Side, rows: Array | slice) -> Side:
    return _for_each_array(lambda arrays: arrays[0][rows], [side])


def join(sides: Sequence[Side]) -> Side:
    return sides[0] if len(sides) == 1 else _for_each_array(np.concatenate, sides)


def slices(count: int, size: int) -> list[slice]:
    return [slice(first, first + size) for first in range(0, count, size)]
