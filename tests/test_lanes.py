"""Compiled lanes do what their NumPy forms do."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core.errors import TypingError

from twinvox.arrays import compiled
from twinvox.lanes import (
    LANES,
    as_bits,
    full,
    largest,
    least,
    load,
    lowest_bit,
    maximum,
    padded,
    store,
    total,
    transpose_square,
)

WIDE = 8 * LANES


@compiled
def every_operation(values, at, out, counts):
    a, b = load(values, (0, at), WIDE), load(values, (1, at), WIDE)
    store(out, (0, at), a * b + a * np.float32(3) - b)
    store(out, (1, 0), maximum(a, b))
    below = full(np.int32(1), WIDE)
    below += a < b
    store(counts, (0,), below + (load(counts, (0,), WIDE) < below))
    transpose_square(values, (2, at), out, (3, 1))
    bits = as_bits(a >= least(b) + 4)
    return total(a), largest(a), least(a), bits, lowest_bit(bits | np.uint64(1 << 63))


@given(st.integers(0, 99), st.integers(0, 9))
def test_every_operation_equals_its_numpy_form(seed, at):
    """On whole numbers, which tie, and which no order of adding rounds."""
    values = np.float32(np.random.default_rng(seed).integers(-5, 5, (12, WIDE + 9)))
    results = []
    for run in (every_operation, every_operation.as_written):
        out, counts = np.zeros_like(values), np.arange(WIDE, dtype=np.int32) % 5 - 2
        results.append((run(values, at, out, counts), out, counts))
    np.testing.assert_equal(*results)


@pytest.mark.parametrize("values", [np.zeros((12, 2 * WIDE), np.float32)[:, ::2], np.zeros((12, WIDE))])
def test_an_array_whose_values_are_not_neighbouring_float32_is_refused(values):
    with pytest.raises(TypingError):
        every_operation(values, 0, np.zeros((12, WIDE), np.float32), np.zeros(WIDE, np.int32))


def test_padding_fills_up_the_last_axis_with_zeros():
    assert padded(np.ones((2, 3)), 4).tolist() == [[1, 1, 1, 0]] * 2
    assert padded(np.ones((2, 4)), 4).shape == (2, 4)
