"""Mono conversations put together from recordings of single readers, with their true turns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.features.pauses import runs
from twinvox.features.simulation import acoustics, noises
from twinvox.io.rttm import Turn

FRAMES_PER_SECOND = 100
QUIET_DB = 25  # below a reader's loud frames


@dataclass(frozen=True)
class Style:
    rate: int
    turn_seconds: tuple[float, float]  # drawn evenly in their logarithm
    gap_seconds: tuple[float, float]  # a gap below 0 is an overlap
    longest_pause: float  # inside a turn
    level_db: float  # the deviation between speakers
    noise_db: tuple[float, float]  # below the speech
    echoing_share: float  # of the conversations


STYLES = {
    "call": Style(8000, (1, 7), (-0.3, 1), 0.3, 2, (25, 40), 0),
    "meeting": Style(16000, (0.5, 9), (-0.9, 1.3), 0.6, 4, (12, 35), 0.5),
}


def _spoken(samples: Array, style: Style) -> tuple[Array, Array]:
    """A reading in frames, at unit power and with its long pauses shortened; and the frames at which it is loud."""
    width, kept = style.rate // FRAMES_PER_SECOND, round(style.longest_pause * FRAMES_PER_SECOND / 2)
    frames = samples[: len(samples) // width * width].reshape(-1, width)
    decibels = 10 * np.log10(frames.var(axis=1) + 1e-12)
    loud, keep = decibels > np.quantile(decibels, 0.9) - QUIET_DB, np.ones(len(frames), bool)
    for first, stop in runs(~loud):
        keep[first + kept : max(stop - kept, 0)] = False
    return frames[keep] / frames[loud].std(), np.flatnonzero(loud[keep])


def _take_turns(
    readings: Sequence[Array], seconds: float, style: Style, rng: np.random.Generator
) -> tuple[Array, list[Turn]]:
    """Each speaker's track, and the turns, whose speakers are the tracks' numbers. It ends early if a reading does."""
    spoken, total = [_spoken(own, style) for own in readings], round(seconds * FRAMES_PER_SECOND)
    tracks = np.zeros((len(readings), total, style.rate // FRAMES_PER_SECOND), np.float32)
    read_to, free_from, turns, now, speaker = [0] * len(readings), [0] * len(readings), list[Turn](), 30, 0
    while True:
        frames, loud = spoken[speaker]
        wanted = round(np.exp(rng.uniform(*np.log(style.turn_seconds))) * FRAMES_PER_SECOND)
        left, start = loud[loud >= read_to[speaker]], max(now, free_from[speaker])
        if len(left) < wanted or start + style.turn_seconds[0] * FRAMES_PER_SECOND > total:
            return tracks[:, : max(free_from) + 30].reshape(len(readings), -1), turns
        said = left[left < left[0] + min(wanted, total - start)]
        read_to[speaker], stop = said[-1] + 1, start + said[-1] + 1 - said[0]
        tracks[speaker, start:stop], free_from[speaker] = frames[said[0] : said[-1] + 1], stop + 1
        turns.append(Turn(str(speaker), None, start / FRAMES_PER_SECOND, stop / FRAMES_PER_SECOND))
        now = max(start, stop + round(rng.uniform(*style.gap_seconds) * FRAMES_PER_SECOND))
        speaker = (speaker + int(rng.integers(1, max(2, len(readings))))) % len(readings)


def converse(
    readings: Sequence[Array], seconds: float, style: Style, rng: np.random.Generator
) -> tuple[Array, list[Turn]]:
    """`readings` are at the style's rate. All the speakers of an echoing conversation share one room."""
    tracks, turns = _take_turns(readings, seconds, style, rng)
    mixed = (10 ** (rng.normal(0, style.level_db, len(tracks)) / 20)).astype(np.float32) @ tracks
    if rng.random() < style.echoing_share:
        mixed = scipy.signal.oaconvolve(mixed, acoustics.room_response(style.rate, rng))[: len(mixed)]
    noise = noises.stretch_of(noises.machinery(style.rate, rng), len(mixed), rng)
    mixed = mixed / mixed.std() + noise / noise.std() * 10 ** (-rng.uniform(*style.noise_db) / 20)
    return (0.9 * mixed / np.abs(mixed).max()).astype(np.float32), turns
