"""Each frame's few likely UBM components, found without evaluating them all.

A frame visits only the panels of components that it is near, about a quarter of them. Each visit has a slot for its
log densities, and a frame's slots follow one another.
"""

from typing import NamedTuple

import numpy as np

from twinvox.arrays import Array, compiled
from twinvox.ivector.panels import NEVER, PANEL, SEARCHED, Panels
from twinvox.ivector.ubm import Ubm
from twinvox.lanes import as_bits, full, largest, load, lowest_bit, maximum, store

BLOCK_FRAMES = 1024
TOGETHER = 6  # visitors of a panel, i to o below, whose sums just fit in registers
MAX_POSTERIORS = 20


class Visits(NamedTuple):
    counts: Array  # for each panel, of its visits
    frames: Array  # (panels, visits)
    slots: Array  # (panels, visits)
    panels: Array  # of each slot
    starts: Array  # each frame's first slot, and then the end


@compiled
def expand(frames: Array, columns: Array) -> Array:
    """[1, x, x²], of these columns."""
    powers = np.empty((len(frames), 1 + 2 * len(columns)), np.float32)
    for t in range(len(frames)):
        frame, linear, squares = frames[t], powers[t, 1:], powers[t, 1 + len(columns) :]
        powers[t, 0] = 1
        for d in range(len(columns)):
            value = frame[np.uint32(columns[d])]
            linear[d], squares[d] = value, value * value
    return powers


@compiled
def _plan_visits(outlined: Array, panels: int, nats: float) -> Visits:
    """To the panels whose outlines' log densities lie within so many nats of a frame's best."""
    frames = len(outlined)
    counts = np.zeros(panels, np.uint32)
    visitors = np.empty((panels, frames + 1), np.uint32)  # rows a power of two apart would evict one another
    slots, panel_of = np.empty_like(visitors), np.empty(panels * frames, np.uint32)
    starts, slot = np.zeros(frames + 1, np.int64), 0
    for t in range(frames):
        best = full(np.float32(NEVER), SEARCHED)
        for first in range(0, panels, SEARCHED):
            best = maximum(best, load(outlined, (t, first), SEARCHED))
        bound = max(largest(best) - nats, NEVER / 2)
        for first in range(0, panels, SEARCHED):
            near = as_bits(load(outlined, (t, first), SEARCHED) >= bound)
            while near:
                panel = np.uint32(first + lowest_bit(near))
                near &= near - np.uint64(1)
                visit = counts[panel]
                visitors[panel, visit], slots[panel, visit], counts[panel] = t, slot, visit + 1
                panel_of[np.uint32(slot)] = panel
                slot += 1
        starts[t + 1] = slot
    return Visits(counts, visitors, slots, panel_of, starts)


@compiled
def _log_densities(powers: Array, coefficients: Array, visits: Visits) -> Array:
    """Slot after slot, with room to read SEARCHED from any of them."""
    scores = np.empty(visits.starts[-1] * PANEL + SEARCHED, np.float32)
    scores[-SEARCHED:] = NEVER
    for panel in range(len(coefficients)):
        frames, slots, last = visits.frames[panel], visits.slots[panel], np.int64(visits.counts[panel]) - 1
        for first in range(0, last + 1, TOGETHER):
            # The last visitor stands in for those who are missing.
            i, j, k = frames[first], frames[min(first + 1, last)], frames[min(first + 2, last)]
            m, n, o = frames[min(first + 3, last)], frames[min(first + 4, last)], frames[min(first + 5, last)]
            a = b = c = d = e = f = full(np.float32(0), PANEL)
            for power in range(powers.shape[1]):
                row = load(coefficients, (panel, power, 0), PANEL)
                a, b, c = a + row * powers[i, power], b + row * powers[j, power], c + row * powers[k, power]
                d, e, f = d + row * powers[m, power], e + row * powers[n, power], f + row * powers[o, power]
            for visitor, sums in enumerate((a, b, c, d, e, f)):
                store(scores, (slots[min(first + visitor, last)] * PANEL,), sums)
    return scores


@compiled
def _prune(scores: Array, visits: Visits, members: Array, nats: float, most: int, out: Array) -> tuple[int, float]:
    """Writes (frame, component, posterior) rows. Returns their number, and the frames' log likelihood."""
    rows, log_likelihood, near = 0, 0.0, np.empty(len(members), np.uint32)
    for t in range(len(visits.starts) - 1):
        first, stop = visits.starts[t] * PANEL, visits.starts[t + 1] * PANEL
        bests = full(np.float32(NEVER), PANEL)
        for at in range(first, stop, PANEL):
            bests = maximum(bests, load(scores, (at,), PANEL))
        best, count = largest(bests), 0
        for at in range(first, stop, SEARCHED):
            bits = as_bits(load(scores, (at,), SEARCHED) >= max(best - nats, NEVER / 2))
            bits &= ~np.uint64(0) >> np.uint64(max(at + SEARCHED - stop, 0))  # the rest are the next frame's
            while bits:
                near[np.uint32(count)] = at + lowest_bit(bits)
                bits &= bits - np.uint64(1)
                count += 1
        while count > most:
            weakest, least = 0, scores[near[0]]
            for i in range(count):
                weakest, least = (i, scores[near[i]]) if scores[near[i]] < least else (weakest, least)
            count -= 1
            near[weakest] = near[count]
        kept, total = out[rows : rows + count], np.float32(0)
        for i in range(count):
            slot, place = divmod(near[i], np.uint32(PANEL))
            kept[i, 0], kept[i, 1] = t, members[visits.panels[slot] * np.uint32(PANEL) + place]
            kept[i, 2] = np.exp(scores[near[i]] - best)
            total += kept[i, 2]
        for i in range(count):
            kept[i, 2] /= total
        rows, log_likelihood = rows + count, log_likelihood + best + np.log(total)
    return rows, log_likelihood


class Aligner:
    """Keeps the components with at least `min_post` times a frame's largest posterior, and renormalises them."""

    def __init__(self, ubm: Ubm, min_post: float, most: int = MAX_POSTERIORS) -> None:
        self._columns, self._panels = ubm.columns, Panels.of(ubm.marginal)
        self._nats, self._most = -np.log(min_post), most

    def block(self, frames: Array) -> tuple[Array, float]:
        """The rows of up to BLOCK_FRAMES, whose scores stay in the cache; and their log likelihood."""
        powers, panels = expand(frames, self._columns), self._panels
        visits = _plan_visits(powers @ panels.outlines, len(panels.coefficients), self._nats + panels.margin)
        scores = _log_densities(powers, panels.coefficients, visits)
        rows = np.empty((min(len(frames) * self._most, len(scores)), 3), np.float32)
        count, log_likelihood = _prune(scores, visits, panels.members, self._nats, self._most, rows)
        return rows[:count], log_likelihood

    def __call__(self, frames: Array) -> Array:
        """Rows of (frame, component, posterior)."""
        blocks = [np.empty((0, 3), np.float32)]
        for first in range(0, len(frames), BLOCK_FRAMES):
            blocks.append(self.block(frames[first : first + BLOCK_FRAMES])[0])
            blocks[-1][:, 0] += first
        return np.vstack(blocks)
