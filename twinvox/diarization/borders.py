"""From windows to frames: where exactly does one speaker stop, and the next begin?

Each speaker gets a Gaussian of this recording's own cepstra. It is too weak to tell who is who, but sharp in time; the
windows are the reverse. A chain over the frames weighs the two.
"""

import numpy as np

from twinvox.arrays import Array
from twinvox.diarization.chain import follow
from twinvox.diarization.hearing import Hearing
from twinvox.diarization.windows import Windows
from twinvox.features.pauses import bridged, even_runs, runs

NOBODY = -1
BLOCK_FRAMES = 30_000  # its speakers and their Gaussians are a block's own, so time grows only as the audio does
FOLDS, FOLD_FRAMES = 4, 300  # no frame is judged by a Gaussian that has seen it, which would keep any error
PRIOR_FRAMES = 100  # of everybody's speech, in each Gaussian
BY_CEPSTRA, BY_WINDOWS, WORST_FRAME = 0.1, 0.3, -4  # the weights of one frame's evidence, and its floor
AFRESH_IN_SPEECH, AFRESH_IN_PAUSE = 3e-4, 5e-3
ROUNDS = 2
SHARED_PAUSE_FRAMES, OWN_PAUSE_FRAMES = 40, 100  # the longest that is no gap: between two speakers; within a turn


def _held_out_likelihoods(cepstra: Array, shares: Array) -> Array:
    """(frames, speakers), as logs. Gaussians are kept as the moments of [1, x], which gives both terms at once."""
    rows = np.column_stack([np.ones(len(cepstra)), cepstra - cepstra.mean(axis=0)])
    folds = [np.arange(len(rows)) // FOLD_FRAMES % FOLDS == fold for fold in range(FOLDS)]
    moments = np.array([[(rows[own].T * share[own]) @ rows[own] for share in shares.T] for own in folds])
    prior = PRIOR_FRAMES * rows.T @ rows / len(rows) + 1e-3 * np.eye(rows.shape[1])
    likelihoods = np.empty(shares.shape)
    for own, of_others in zip(folds, moments.sum(axis=0) - moments + prior, strict=True):
        for speaker, moment in enumerate(of_others / of_others[:, :1, :1]):
            distances = np.vecdot(rows[own] @ np.linalg.inv(moment), rows[own])
            likelihoods[own, speaker] = -(distances + np.linalg.slogdet(moment)[1]) / 2
    return likelihoods


def _posteriors(hearing: Hearing, spans: Array, affinities: Array) -> Array:
    """(frames, speakers) for one block. `affinities` has a row for each span."""
    speech, count = hearing.speech, affinities.shape[1]
    by_windows, afresh = np.zeros((len(speech), count)), np.where(speech, AFRESH_IN_SPEECH, AFRESH_IN_PAUSE)
    for (first, stop), affinity in zip(spans, affinities, strict=True):
        by_windows[max(first, 0) : stop] = BY_WINDOWS * affinity
    priors = np.full(count, 1 / count)
    shares = follow(by_windows, priors, afresh).speakers
    for _ in range(ROUNDS if count > 1 and speech.any() else 0):
        evidence, by_cepstra = by_windows.copy(), _held_out_likelihoods(hearing.cepstra[speech], shares[speech])
        evidence[speech] += BY_CEPSTRA * np.maximum(by_cepstra - by_cepstra.max(axis=1, keepdims=True), WORST_FRAME)
        shares = follow(evidence, priors, afresh).speakers
    return shares


def _affinities(windows: Windows, labels: Array) -> Array:
    """(windows, speakers): minus half the squared distance to each speaker's mean, but for a constant."""
    means = windows.means(labels)
    return windows.directions @ means.T - np.vecdot(means, means) / 2


def _without_own_pauses(owners: Array) -> Array:
    for first, stop in runs(owners == NOBODY):
        if first > 0 and stop < len(owners) and stop - first <= OWN_PAUSE_FRAMES and owners[first - 1] == owners[stop]:
            owners[first:stop] = owners[stop]
    return owners


def assign_frames(hearing: Hearing, windows: Windows, labels: Array) -> tuple[Array, Array]:
    """Each frame's speaker, or NOBODY; and its posterior."""
    frames, affinities = len(hearing.speech), _affinities(windows, labels)
    owners, certainty = np.full(frames, NOBODY), np.zeros(frames, np.float32)
    for first, stop in even_runs(0, frames, BLOCK_FRAMES):
        inside = (windows.spans[:, 1] > first) & (windows.spans[:, 0] < stop)
        if len(present := np.unique(labels[inside])):
            block = Hearing(hearing.cepstra[first:stop], hearing.speech[first:stop])
            shares = _posteriors(block, windows.spans[inside] - first, affinities[np.ix_(inside, present)])
            owners[first:stop], certainty[first:stop] = present[shares.argmax(axis=1)], shares.max(axis=1)
    return _without_own_pauses(np.where(bridged(hearing.speech, SHARED_PAUSE_FRAMES), owners, NOBODY)), certainty
