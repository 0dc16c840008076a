"""Neighbouring numbers that a compiled loop treats as one, in the processor's vector registers.

Lanes take + - * < and >=, with each other or with a number, as a short array does. The functions here say in NumPy
what they mean, and lanes_lowering.py makes machine code of them. Arrays must be in C order, and no bound is checked.
"""

from typing import Any

import numpy as np

from twinvox.arrays import Array

LANES = 8  # float32 in one register. A width is a constant, and one of several registers keeps them all busy.
Lanes = Array
Place = tuple[Any, ...]  # an index for each axis


def _run(place: Place, width: int) -> Place:
    return (*place[:-1], slice(place[-1], place[-1] + width))


def load(array: Array, place: Place, width: int) -> Lanes:
    """From `place` on, along the last axis."""
    return array[_run(place, width)].copy()


def store(array: Array, place: Place, lanes: Lanes) -> None:
    array[_run(place, len(lanes))] = lanes


def full(value: np.float32 | np.int32, width: int) -> Lanes:
    return np.full(width, value)


def maximum(lanes: Lanes, other: Lanes | float) -> Lanes:
    return np.maximum(lanes, other)


def least(lanes: Lanes) -> float:
    return lanes.min()


def largest(lanes: Lanes) -> float:
    return lanes.max()


def total(lanes: Lanes) -> float:
    return lanes.sum()


def as_bits(flags: Lanes) -> np.uint64:
    """Bit i is set where lane i of a comparison holds."""
    return np.uint64(sum(1 << lane for lane in np.flatnonzero(flags).tolist()))


def lowest_bit(bits: np.uint64) -> int:
    """The number of the lowest that is set; there must be one."""
    return (int(bits) & -int(bits)).bit_length() - 1


def transpose_square(source: Array, corner: Place, target: Array, to: Place) -> None:
    """Copy LANES by LANES values from one matrix to another, rows into columns."""
    square = source[corner[0] :, corner[1] :][:LANES, :LANES]
    target[to[0] :, to[1] :][:LANES, :LANES] = square.T


def padded(array: Array, multiple: int) -> Array:
    """A float32 copy, with zeros up to a multiple of some width along its last axis. It is for the callers of loops."""
    wider = np.zeros((*array.shape[:-1], array.shape[-1] + -array.shape[-1] % multiple), np.float32)
    wider[..., : array.shape[-1]] = array
    return wider
