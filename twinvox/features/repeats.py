"""Find audio that many calls share, such as a recorded prompt or hold music, by its fingerprints."""

from collections.abc import Iterable

import numpy as np

from twinvox.arrays import Array, compiled

CEPSTRA, STEPS, STEP_FRAMES = 8, 4, 8  # one bit for each cepstrum's rise or fall at each step: 32 in all
LEAST_FLIPS = 2  # steps that nearly all agree, or all differ, are just an onset or a pause, which every call has
SAMPLED_SIDES, SAMPLED_TILES = 200, 12  # what is searched for audio that recurs
MIN_CALLS, MIN_SHARE = 3, 0.02
REACH_FRAMES, MIN_HITS = 50, 3
KEPT_EVERY = 4
COPY_HITS, COPY_SHARE = 6, 0.1  # a cut keeps about half of its fingerprints, and a lossy copy a fifth
PRINT_FRAMES = (STEPS + 1) * STEP_FRAMES  # what one fingerprint describes
LONGEST_GAP_FRAMES = 200  # a prompt's pauses and steady sounds leave no fingerprint; longer gaps let chance hits join


@compiled
def fingerprints(cepstra: Array) -> Array:
    """A number for each frame, from the 0.4 s that follow it; 0 where there are none, or they say too little."""
    sums = np.zeros((len(cepstra) + 1, CEPSTRA))
    for t in range(len(cepstra)):
        for d in range(min(CEPSTRA, cepstra.shape[1] - 1)):
            sums[t + 1, d] = sums[t, d] + cepstra[t, d + 1]
    rises = np.zeros(len(cepstra), np.int64)
    for t in range(len(cepstra) - 2 * STEP_FRAMES):
        for d in range(CEPSTRA):
            rises[t] |= (sums[t + 2 * STEP_FRAMES, d] + sums[t, d] > 2 * sums[t + STEP_FRAMES, d] + 1e-3) << d
    prints = np.zeros(len(cepstra), np.int64)
    for t in range(len(cepstra) - PRINT_FRAMES):
        for step in range(STEPS):
            prints[t] |= rises[t + step * STEP_FRAMES] << (CEPSTRA * step)
        changes = prints[t] ^ (prints[t] >> CEPSTRA)
        for step in range(STEPS - 1):
            flips = 0
            for d in range(CEPSTRA):
                flips += (changes >> (CEPSTRA * step + d)) & 1
            prints[t] *= LEAST_FLIPS <= flips <= CEPSTRA - LEAST_FLIPS
    return prints


def common_fingerprints(calls: Iterable[Array]) -> Array:
    """Those that recur across calls, sorted; `calls` holds the fingerprints of each.

    If no call has a run of them, they recur by chance and none is kept: every embedding depends on this list.
    """
    calls = list(calls)
    distinct = [np.unique(prints[prints > 0]) for prints in calls]
    prints, counts = np.unique(np.concatenate([np.zeros(0, np.int64), *distinct]), return_counts=True)
    common = prints[counts >= max(MIN_CALLS, MIN_SHARE * len(calls))]
    return common if any(frames_near_common(own, common).any() for own in calls) else common[:0]


def _near_several(hits: Array) -> Array:
    nearby = np.convolve(hits, np.ones(2 * REACH_FRAMES + 1))
    centre = REACH_FRAMES - STEPS * STEP_FRAMES // 2  # a fingerprint describes the frames after its own
    return nearby[centre : centre + len(hits)] >= MIN_HITS


def _chains(hits: Array) -> list[slice]:
    """The stretches of frames in which one hit follows another with no long gap."""
    frames = np.flatnonzero(hits)
    after_gaps = np.flatnonzero(np.diff(frames) > LONGEST_GAP_FRAMES) + 1
    return [slice(chain[0], chain[-1] + PRINT_FRAMES) for chain in np.split(frames, after_gaps) if len(chain)]


def keepsake(prints: Array) -> Array:
    """Enough of a recording's fingerprints to know it again. They are sorted, and so do not spell out what was said."""
    kept = np.unique(prints[::KEPT_EVERY])
    return kept[kept > 0]


def is_mostly_from(prints: Array, kept: Array) -> bool:
    """Whether this is the audio that `kept` is a keepsake of, or a part of it. Words said again seldom match."""
    expected, hits = np.count_nonzero(prints) / KEPT_EVERY, np.isin(kept, prints).sum()
    return bool(
        hits >= max(COPY_HITS, COPY_SHARE * expected) and frames_near_common(prints, kept)[prints > 0].mean() > 0.5
    )


def repeated_frames(cepstra: Array, common: Array) -> Array:
    return frames_near_common(fingerprints(cepstra), common) if len(common) else np.zeros(len(cepstra), bool)


def frames_near_common(prints: Array, common: Array) -> Array:
    """True near every run of several different common fingerprints, and along its chain; one alone is chance."""
    if not len(common) or not len(prints):
        return np.zeros(len(prints), bool)
    hits = common[np.searchsorted(common, prints) % len(common)] == prints
    hits[1:] &= prints[1:] != prints[:-1]
    repeated = _near_several(hits)
    for chain in _chains(hits):
        if repeated[chain].any():
            repeated[chain] = True
    return repeated
