"""Each frame's few likely UBM components, found without evaluating them all.

The log likelihoods are a matrix product whose right factor is nearly of low rank. A product at a part of that rank
names a few dozen candidates, and only those are evaluated exactly.
"""

import numpy as np

from twinvox.arrays import LANES, Array, compiled
from twinvox.ivector.ubm import Ubm

BLOCK_FRAMES = 128
MAX_POSTERIORS = 20
SCREEN_RANK_SHARE, NARROW_RANK_SHARE = 1 / 3, 5 / 9  # the second is for a UBM in which only some columns decide
SCREEN_MARGIN = 3.0  # nats of slack for the screen's error
SCREEN_OFFSET = 1e4  # makes every rough score positive


@compiled
def _expand(frames: Array, columns: Array, powers: Array) -> None:
    dimensions = len(columns)
    for t in range(len(frames)):
        frame, linear, squares = frames[t], powers[t, 1:], powers[t, 1 + dimensions :]
        for d in range(dimensions):
            value = frame[columns[d]]
            linear[d], squares[d] = value, value * value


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


def _screen(ubm: Ubm, rank_share: float) -> tuple[Array, Array]:
    """Two thin factors whose product is nearest the coefficients, for frames that the UBM itself would draw."""
    means, variances = ubm.means, ubm.variances
    expected = np.hstack([means, means**2 + variances])  # of [x, x²] in each component
    centre = ubm.weights @ expected
    spread = ubm.weights @ np.hstack([variances, 4 * means**2 * variances + 2 * variances**2])
    root = np.linalg.cholesky(((expected - centre).T * ubm.weights) @ (expected - centre) + np.diag(spread))
    shared = ubm.coefficients[1:].mean(axis=1, keepdims=True)  # this does not rank them
    slopes = ubm.coefficients[1:] - shared
    whitened = root.T @ slopes
    axes = np.linalg.eigh(whitened @ whitened.T)[1][:, -int(np.ceil(rank_share * len(slopes))) + 1 :]
    into = np.linalg.solve(root.T, axes)
    left = np.block([[np.ones((1, 1)), -centre[None] @ into], [np.zeros((len(into), 1)), into]])
    return left, np.vstack([SCREEN_OFFSET + ubm.coefficients[0] + centre @ slopes, axes.T @ whitened])


class Aligner:
    """Keeps the components with at least `min_post` times a frame's largest posterior, and renormalises them."""

    def __init__(self, ubm: Ubm, min_post: float) -> None:
        rank_share = SCREEN_RANK_SHARE if ubm.deciding is None else NARROW_RANK_SHARE
        self._columns, ubm = ubm.columns.astype(np.uint32), ubm.marginal
        (left, right), padding = _screen(ubm, rank_share), ((0, -len(ubm.coefficients) % (2 * LANES)), (0, 0))
        self._left, self._right = (
            np.pad(left, padding).astype(np.float32, order="C"),
            np.ascontiguousarray(right, np.float32),
        )
        self._exact, self._log_floor = np.ascontiguousarray(np.pad(ubm.coefficients, padding).T), np.log(min_post)

    def __call__(self, frames: Array) -> Array:
        """Rows of (frame, component, posterior)."""
        blocks, buffer = [np.empty((0, 3), np.float32)], np.empty((BLOCK_FRAMES * MAX_POSTERIORS + 1, 3), np.float32)
        powers = np.zeros((BLOCK_FRAMES, len(self._left)), np.float32)
        powers[:, 0], rough = 1, np.empty((BLOCK_FRAMES, len(self._exact)), np.float32)
        for first in range(0, len(frames), BLOCK_FRAMES):
            block = frames[first : first + BLOCK_FRAMES]
            _expand(block, self._columns, powers)
            scores = np.matmul(powers[: len(block)] @ self._left, self._right, out=rough[: len(block)])
            blocks.append(buffer[: _refine(scores, powers, self._exact, self._log_floor, first, buffer)].copy())
        return np.vstack(blocks)
