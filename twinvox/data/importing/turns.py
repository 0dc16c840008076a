"""Who speaks alone when: from the two channels of a call, or from a diarizer's RTTM."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.errors import Faults
from twinvox.features.frontend import FrontEnd, Signal
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.io.text import normal_id, parse_number, read_lines

CROSSTALK_DB = 12  # this far below the other channel, each relative to its own speech, is the other's voice leaking
REACH_FRAMES = 20  # for an echo's delay, and for the edges of overlapped speech
PAUSE_FRAMES = 50  # a shorter pause does not end a turn
MIN_TURN_SECONDS = 0.3


@dataclass(frozen=True)
class Turn:
    speaker: str
    channel: int  # from 0
    start: float
    end: float


def _nearby(values: Array, reach: int) -> Array:
    return scipy.ndimage.maximum_filter1d(values, 2 * reach + 1, axis=-1)


def channel_turns(front_end: FrontEnd, signals: Iterable[Signal]) -> Iterator[Turn]:
    speech, levels = [], []
    for signal in signals:
        cepstra, cues = signal.analyse(0, signal.frames)
        speech.append(front_end.speech(cepstra, cues))
        levels.append(cues[:, 0] - (np.quantile(cues[speech[-1], 0], 0.9) if speech[-1].any() else np.inf))
    own = np.array(speech) & (np.array(levels) > _nearby(np.array(levels), REACH_FRAMES)[::-1] - CROSSTALK_DB)
    # Only the loud core of the other's speech counts against a turn: its faint edges may be this speaker's crosstalk.
    other = _nearby(own & (np.array(levels) > -2 * CROSSTALK_DB), REACH_FRAMES)[::-1]
    bridged = ~_nearby(~_nearby(own, PAUSE_FRAMES // 2), PAUSE_FRAMES // 2)
    for channel, alone in enumerate(bridged & ~other):
        edges = np.flatnonzero(np.diff(alone, prepend=False, append=False)).reshape(-1, 2) / FRAMES_PER_SECOND
        yield from (
            Turn("AB"[channel], channel, start, end) for start, end in edges.tolist() if end - start >= MIN_TURN_SECONDS
        )


def read_rttm(paths: Iterable[Path]) -> dict[str, list[Turn]]:
    """The SPEAKER lines, by recording."""
    turns, faults = defaultdict(list), Faults()
    for path in paths:
        for number, line in read_lines(path):
            if (fields := normal_id(line).split())[0].upper() != "SPEAKER":
                continue
            try:
                start, duration = parse_number(fields[3]), parse_number(fields[4])
                channel = int(fields[2]) - 1 if fields[2].isdigit() else "AB".find(fields[2].upper())
                if start < 0 or duration < 0:
                    raise ValueError
                turns[fields[1]].append(Turn(fields[7], max(channel, 0), start, start + duration))
            except (ValueError, IndexError):
                faults.append(f"{path}, line {number}: write SPEAKER file channel start duration <NA> <NA> speaker.")
    faults.raise_any()
    return turns


def without_overlap(turns: Iterable[Turn]) -> list[Turn]:
    changes = sorted((time, step, t.speaker, t.channel) for t in turns for time, step in ((t.start, 1), (t.end, -1)))
    talking, alone = Counter[tuple[str, int]](), list[Turn]()
    for (time, step, speaker, channel), (until, *_) in pairwise(changes):
        talking[speaker, channel] += step
        if until > time and len(present := +talking) == 1:
            who = next(iter(present))
            continues = alone and (alone[-1].speaker, alone[-1].channel, alone[-1].end) == (*who, time)
            alone.append(Turn(*who, alone.pop().start if continues else time, until))
    return [turn for turn in alone if turn.end - turn.start >= MIN_TURN_SECONDS]
