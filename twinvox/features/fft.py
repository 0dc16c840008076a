"""Power spectra of real frames, with a frame in each lane. On frames this short it is three times as fast as SciPy.

The even and the odd samples are the real and imaginary parts of z, which has half their length. A radix-2 FFT turns z
into Z, in bit-reversed order, and Z[k] with Z[-k] gives the frame's own bins k and half - k.
"""

import functools

import numpy as np

from twinvox.arrays import Array, compiled
from twinvox.lanes import LANES, Lanes, load, store, transpose_square

Complex = tuple[Lanes, Lanes]


@functools.cache
def _tables(size: int) -> tuple[Array, Array]:
    """The cosine and sine of -2πk / size, and where Z[k] ends up."""
    angles, places = -2 * np.pi * np.arange(size // 2) / size, np.zeros(1, np.int64)
    while len(places) < size // 2:
        places = np.concatenate([2 * places, 2 * places + 1])
    return np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32), places


@compiled
def _get(z: Array, row: int) -> Complex:
    return load(z, (row, 0), LANES), load(z, (row + 1, 0), LANES)


@compiled
def _put(z: Array, row: int, value: Complex) -> None:
    store(z, (row, 0), value[0])
    store(z, (row + 1, 0), value[1])


@compiled
def _butterfly(a: Complex, b: Complex, turn: tuple[float, float]) -> tuple[Complex, Complex]:
    """a + turn b, and a - turn b."""
    real, imaginary = b[0] * turn[0] - b[1] * turn[1], b[0] * turn[1] + b[1] * turn[0]
    return (a[0] + real, a[1] + imaginary), (a[0] - real, a[1] - imaginary)


@compiled
def _turn(turns: Array, k: int) -> tuple[float, float]:
    return turns[np.uint32(k), 0], turns[np.uint32(k), 1]


@compiled
def _transform(z: Array, turns: Array, places: Array) -> None:
    """In place, and two stages in each pass. Each number is two rows: its real parts, and its imaginary ones."""
    groups, size = 1, len(z)
    while size > 4:
        quarter = size // 4
        for group in range(groups):
            outer = _turn(turns, places[group])
            left, right = _turn(turns, places[2 * group]), _turn(turns, places[2 * group + 1])
            for row in range(group * size, group * size + quarter, 2):
                a, c = _butterfly(_get(z, row), _get(z, row + 2 * quarter), outer)
                b, d = _butterfly(_get(z, row + quarter), _get(z, row + 3 * quarter), outer)
                for part, value in enumerate(_butterfly(a, b, left) + _butterfly(c, d, right)):
                    _put(z, row + part * quarter, value)
        groups, size = 4 * groups, quarter
    for group in range(groups if size == 4 else 0):  # the last of an odd number of stages
        a, b = _butterfly(_get(z, 4 * group), _get(z, 4 * group + 2), _turn(turns, places[group]))
        _put(z, 4 * group, a)
        _put(z, 4 * group + 2, b)


@compiled
def _untangle(z: Array, turns: Array, places: Array, power: Array) -> None:
    """|X|² / size, from X[k] = E[k] + turn[k] O[k]: the transforms of the even and of the odd samples."""
    half = len(places)
    scale = np.float32(1 / (8 * half))  # E and O are doubled below
    for k in range(half // 2 + 1):
        (a, b), (c, d) = _get(z, 2 * places[k]), _get(z, 2 * places[(half - k) & (half - 1)])
        low, high = _butterfly((a + c, b - d), (b + d, c - a), _turn(turns, k))
        store(power, (k, 0), (low[0] * low[0] + low[1] * low[1]) * scale)
        store(power, (half - k, 0), (high[0] * high[0] + high[1] * high[1]) * scale)


@compiled
def _power_spectra(frames: Array, turns: Array, places: Array, out: Array) -> None:
    size, half = frames.shape[1], len(places)
    z, power = np.empty((size, LANES), np.float32), np.empty((half + 1, LANES), np.float32)
    for t in range(0, len(out), LANES):
        for n in range(0, size, LANES):
            transpose_square(frames, (t, n), z, (n, 0))
        _transform(z, turns, places)
        _untangle(z, turns, places, power)
        for k in range(0, half, LANES):
            transpose_square(power, (k, 0), out, (t, k))
        for lane in range(LANES):
            out[t + lane, half] = power[half, lane]


def power_spectra(frames: Array, out: Array) -> None:
    """|FFT|² / size. `frames` is (a multiple of LANES, a power of two), and `out` has size / 2 + 1 bins for each."""
    count, size = frames.shape
    if count % LANES or size < 2 * LANES or size.bit_count() > 1 or out.shape != (count, size // 2 + 1):
        raise ValueError(f"no FFT from {frames.shape} to {out.shape}")
    _power_spectra(frames, *_tables(size), out)
