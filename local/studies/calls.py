"""Two-channel calls put together from recordings of single speakers, with agents who recur."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from twinvox.arrays import Array
from twinvox.io.audio import Recording
from twinvox.io.datadir import Utterance

RATE = 8000
TURN_SECONDS = 3, 8
CROSSTALK, LINE_NOISE = 10 ** (-30 / 20), 1e-4


def converse(agent: Array, customer: Array, rng: np.random.Generator) -> Array:
    """(samples, 2): they take turns, and each is faintly heard on the other's channel."""
    turns, start = [], 0
    while start < len(customer):
        span = slice(start, start := start + int(rng.uniform(*TURN_SECONDS) * RATE))
        turns += [np.outer(agent[span], [1, CROSSTALK]), np.outer(customer[span], [CROSSTALK, 1])]
    call = np.vstack(turns)
    return call + LINE_NOISE * rng.standard_normal(call.shape)


def write_calls(folder: Path, recordings: Sequence[Utterance], agents: int, seconds: int) -> None:
    """Agents are on channel A. Every recording of another speaker is one call, of `seconds` a side."""

    def samples(recording: Utterance) -> Array:
        return Recording(Path(recording.folder, recording.entry), RATE).read(0, slice(None))

    rng, by_speaker = np.random.default_rng(0), defaultdict(list)
    for recording in recordings:
        by_speaker[recording.speaker].append(recording)
    speakers = [by_speaker[name] for name in rng.permutation(sorted(by_speaker))]
    customers = [recording for own in speakers[agents:] for recording in own]
    folder.mkdir(parents=True)
    for number, own in enumerate(speakers[:agents]):
        served = customers[number::agents]
        shares = np.array_split(np.concatenate([samples(recording) for recording in own]), len(served))
        for count, (share, customer) in enumerate(zip(shares, served, strict=True)):
            call = converse(share[: seconds * RATE], samples(customer)[: seconds * RATE], rng)
            soundfile.write(folder / f"call{count * agents + number:04d}.wav", np.clip(call, -1, 1), RATE, "ULAW")
