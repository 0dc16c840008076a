"""Who speaks alone when: from the two channels of a call, or from a diarizer's RTTM."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.features.frontend import FrontEnd, Signal
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.features.pauses import runs
from twinvox.io.audio import Recording
from twinvox.io.channels import FRAME_SECONDS
from twinvox.io.rttm import Turn

CROSSTALK_DB = 12  # this far below the other channel, each relative to its own speech, is the other's voice leaking
REACH_FRAMES = 20  # for an echo's delay, and for the edges of overlapped speech
PAUSE_FRAMES = 50  # a shorter pause does not end a turn
MIN_TURN_SECONDS = 0.3
NOISE_QUANTILE = 0.1


def _nearby(values: Array, reach: int) -> Array:
    return scipy.ndimage.maximum_filter1d(values, 2 * reach + 1, axis=-1)


def channel_turns(front_end: FrontEnd, signals: Iterable[Signal], sole_talker: int | None) -> Iterator[Turn]:
    """`sole_talker` is the channel to use if the other is dead, or hears the same talker."""
    speech, levels = [], []
    for channel, signal in enumerate(signals):
        cepstra, cues = signal.analyse(0, signal.frames)
        speech.append(front_end.speech(cepstra, cues) & (sole_talker in (None, channel)))
        levels.append(cues[:, 0] - (np.quantile(cues[speech[-1], 0], 0.9) if speech[-1].any() else np.inf))
    own = np.array(speech) & (np.array(levels) > _nearby(np.array(levels), REACH_FRAMES)[::-1] - CROSSTALK_DB)
    # Only the loud core of the other's speech counts against a turn: its faint edges may be this speaker's crosstalk.
    other = _nearby(own & (np.array(levels) > -2 * CROSSTALK_DB), REACH_FRAMES)[::-1]
    bridged = ~_nearby(~_nearby(own, PAUSE_FRAMES // 2), PAUSE_FRAMES // 2)
    for channel, alone in enumerate(bridged & ~other):
        edges = runs(alone) / FRAMES_PER_SECOND
        yield from (
            Turn("AB"[channel], channel, start, end) for start, end in edges.tolist() if end - start >= MIN_TURN_SECONDS
        )


def on_their_channels(turns: Sequence[Turn], recording: Recording) -> list[Turn]:
    """Where the RTTM names no channel, each speaker gets the one that is loudest while that speaker talks."""
    if not recording.channels_differ:
        return [replace(turn, channel=None) for turn in turns]
    energies = defaultdict[str, Array](lambda: np.zeros(recording.channels))
    above_noise = recording.powers - np.quantile(recording.powers, NOISE_QUANTILE, axis=1, keepdims=True)
    for turn in turns:
        frames = slice(round(turn.start / FRAME_SECONDS), round(turn.end / FRAME_SECONDS))
        energies[turn.speaker] += above_noise[:, frames].sum(axis=1)

    def channel_of(turn: Turn) -> int:
        if turn.channel is not None:
            return recording.pick_channel(turn.channel)
        return int(energies[turn.speaker].argmax()) if recording.talker is None else recording.talker

    return [replace(turn, channel=channel_of(turn)) for turn in turns]


def without_overlap(turns: Iterable[Turn]) -> list[Turn]:
    edges = ((time, step, t.speaker, t.channel) for t in turns for time, step in ((t.start, 1), (t.end, -1)))
    changes = sorted(edges, key=lambda edge: edge[:2])
    talking, alone = Counter[tuple[str, int | None]](), list[Turn]()
    for (time, step, speaker, channel), (until, *_) in pairwise(changes):
        talking[speaker, channel] += step
        if until > time and len(present := +talking) == 1:
            who = next(iter(present))
            continues = alone and (alone[-1].speaker, alone[-1].channel, alone[-1].end) == (*who, time)
            alone.append(Turn(*who, alone.pop().start if continues else time, until))
    return [turn for turn in alone if turn.end - turn.start >= MIN_TURN_SECONDS]
