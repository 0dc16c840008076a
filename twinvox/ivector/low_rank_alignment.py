"""Alignment as models of format 1 do it, which keeps their ratios as they were. Runs use alignment.py.

The log likelihoods are a matrix product whose right factor is nearly of low rank. A product at a part of that rank
names a few dozen candidates, and only those are evaluated exactly.
"""

import numpy as np

from twinvox.arrays import Array, compiled
from twinvox.ivector.alignment import MAX_POSTERIORS, expand
from twinvox.ivector.ubm import Ubm
from twinvox.lanes import LANES, padded

BLOCK_FRAMES = 128
SCREEN_RANK_SHARE = 1 / 3
SCREEN_MARGIN = 3.0  # nats of slack for the screen's error
SCREEN_OFFSET = 1e4  # makes every rough score positive


@compiled
def _refine(rough: Array, powers: Array, exact: Array, log_floor: float, first: int, out: Array) -> int:
    """Write (frame, component, posterior) rows, and return their number."""
    rows, gaussians = 0, rough.shape[1]
    near = np.zeros((gaussians + 7) // 8 * 8, np.uint8)
    words = near.view(np.uint64)  # nearly all flags are 0, so test them eight at a time
    busy, candidates = np.empty(len(words) + 1, np.uint32), np.empty(len(near) + 1, np.uint32)
    scores, bits = np.empty(gaussians, np.float32), rough.view(np.int32)
    for t in range(len(rough)):
        row, power, top, found, count = rough[t], powers[t], np.int32(0), np.uint32(0), np.uint32(0)
        for c in range(gaussians):  # positive floats order as their bits do, and integer maxima vectorise
            top = np.int32(max(top, bits[t, c]))
        bound = np.int32(top).view(np.float32) + np.float32(log_floor - SCREEN_MARGIN)
        for c in range(gaussians):
            near[c] = row[c] >= bound
        for word in range(len(words)):  # these two loops always store and seldom advance, which needs no branch
            busy[found] = word
            found += words[word] != 0
        for word in busy[:found]:
            for c in range(8 * word, 8 * word + 8):
                candidates[count] = c
                count += near[np.uint32(c)]
        best = np.float32(-1e30)
        for i in range(count):
            column, score = exact[candidates[i]], np.float32(0)
            for d in range(len(power)):
                score += power[d] * column[d]
            scores[i], best = score, max(best, score)
        floor = best + np.float32(log_floor)
        if count > MAX_POSTERIORS and np.sum(scores[:count] >= floor) > MAX_POSTERIORS:
            floor = np.sort(scores[:count])[-MAX_POSTERIORS]
        start, total = rows, np.float32(0)
        for i in range(count):
            out[rows, 0], out[rows, 1], out[rows, 2] = first + t, candidates[i], scores[i] - best
            rows += (scores[i] >= floor) & (rows - start < MAX_POSTERIORS)
        for r in range(start, rows):
            out[r, 2] = np.exp(out[r, 2])
            total += out[r, 2]
        for r in range(start, rows):
            out[r, 2] /= total
    return rows


def _screen(ubm: Ubm) -> tuple[Array, Array]:
    """Two thin factors whose product is nearest the coefficients, for frames that the UBM itself would draw."""
    means, variances = ubm.means, ubm.variances
    expected = ubm.expected_powers[:, 1:]  # of [x, x²]
    centre = ubm.weights @ expected
    spread = ubm.weights @ np.hstack([variances, 4 * means**2 * variances + 2 * variances**2])
    root = np.linalg.cholesky(((expected - centre).T * ubm.weights) @ (expected - centre) + np.diag(spread))
    shared = ubm.coefficients[1:].mean(axis=1, keepdims=True)  # this does not rank them
    slopes = ubm.coefficients[1:] - shared
    whitened = root.T @ slopes
    axes = np.linalg.eigh(whitened @ whitened.T)[1][:, -int(np.ceil(SCREEN_RANK_SHARE * len(slopes))) + 1 :]
    into = np.linalg.solve(root.T, axes)
    left = np.block([[np.ones((1, 1)), -centre[None] @ into], [np.zeros((len(into), 1)), into]])
    return left, np.vstack([SCREEN_OFFSET + ubm.coefficients[0] + centre @ slopes, axes.T @ whitened])


class LowRankAligner:
    def __init__(self, ubm: Ubm, min_post: float) -> None:
        self._columns, self._log_floor = ubm.columns, np.log(min_post)
        self._left, self._right = (np.ascontiguousarray(factor, np.float32) for factor in _screen(ubm))
        self._exact = padded(ubm.coefficients.T, 2 * LANES)

    def __call__(self, frames: Array) -> Array:
        """Rows of (frame, component, posterior)."""
        blocks, buffer = [np.empty((0, 3), np.float32)], np.empty((BLOCK_FRAMES * MAX_POSTERIORS + 1, 3), np.float32)
        for first in range(0, len(frames), BLOCK_FRAMES):
            powers = expand(frames[first : first + BLOCK_FRAMES], self._columns)
            rough = powers @ self._left @ self._right
            count = _refine(rough, padded(powers, 2 * LANES), self._exact, self._log_floor, first, buffer)
            blocks.append(buffer[:count].copy())
        return np.vstack(blocks)
