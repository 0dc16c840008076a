"""Look over the audio before any long work: what it is, whether it opens, and how wide its band is."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from twinvox.data.cuts import spread
from twinvox.data.speech import segment_bounds
from twinvox.errors import InputError, describe
from twinvox.features.bandwidth import NARROW_RATE, WIDE_RATE, is_narrowband
from twinvox.io.audio import Recording, read_header
from twinvox.io.datadir import Utterance
from twinvox.io.decoders import Header
from twinvox.io.sources import Source, source_of
from twinvox.progress import counted
from twinvox.workflow.on_disk import DiskDict, DiskList

SAMPLED_RECORDINGS, SAMPLED_SECONDS = 24, 45
NARROW_SHARE = 0.1  # with more telephone-band training audio than this, the model is trained at 8 kHz
GUESSED_SECONDS = 60.0
TRAINING = ("train", "local_train")
Directories = Mapping[str, Sequence[Utterance]]


def _source(utterance: Utterance) -> Source:
    return source_of(utterance.entry, Path(utterance.folder))


def _key(utterance: Utterance) -> str:
    return f"{utterance.folder}\n{utterance.entry}"


class Survey:
    def __init__(self) -> None:
        self._headers = DiskDict[Header | str]()  # or why there is none
        self._compared = DiskDict[bool]()  # the recordings whose channels have been compared
        self._seconds_of_commands: dict[str, float] = {}  # of those that were sampled

    def header(self, utterance: Utterance) -> Header | None:
        """None for a command: those are not all run now. Raises InputError if the file is corrupt."""
        if utterance.entry.endswith("|"):
            return None
        if (header := self._headers.get(_key(utterance))) is None:
            try:
                header = read_header(_source(utterance))
            except (InputError, OSError) as error:
                header = describe(error)
            self._headers[_key(utterance)] = header
        if isinstance(header, str):
            raise InputError(header)
        return header

    def check(self, utterance: Utterance) -> Header | None:
        """Raises InputError if the file is corrupt or the segment lies outside it."""
        if not (header := self.header(utterance)):
            return None
        if not header.is_exact and header.seconds <= (utterance.end or utterance.start):  # it may understate
            header = header._replace(seconds=Recording(_source(utterance), NARROW_RATE).original_seconds, is_exact=True)
            self._headers[_key(utterance)] = header
        segment_bounds(utterance, header.seconds)
        return header

    def check_channel(self, utterance: Utterance, header: Header | None) -> None:
        """Raises ChannelError, once for each recording."""
        is_open = header and header.channels > 1 and utterance.channel not in range(header.channels)
        if is_open and _key(utterance) not in self._compared:
            self._compared[_key(utterance)] = True
            Recording(_source(utterance), NARROW_RATE, SAMPLED_SECONDS).pick_channel(utterance.channel)

    def is_below(self, utterance: Utterance, rate: int) -> bool:
        header = self.header(utterance)
        return bool(header and header.seconds and header.rate < rate)

    def _sounds_narrow(self, utterance: Utterance) -> bool | None:
        """None for silence."""
        sound = Recording(_source(utterance), WIDE_RATE, SAMPLED_SECONDS)
        if utterance.entry.endswith("|"):
            self._seconds_of_commands[_key(utterance)] = sound.original_seconds
        channel = (sound.talker or 0) if utterance.channel is None else min(utterance.channel, sound.channels - 1)
        samples = sound.read(channel, slice(None))
        return sound.original_rate < WIDE_RATE or is_narrowband(samples) if samples.any() else None

    def narrow_share(self, utterances: Iterable[Utterance]) -> float:
        """Of the recordings, by their headers and by listening to a sample of those whose headers say wide."""
        seen, wide = DiskDict[bool](), DiskList[Utterance]()
        for utterance in counted(utterances, "checking the band"):
            if _key(utterance) not in seen:
                seen[_key(utterance)] = True
                if not self.is_below(utterance, WIDE_RATE):
                    wide.append(utterance)
        verdicts, failures = [], []
        for index in spread(len(wide), SAMPLED_RECORDINGS):
            try:
                verdicts.append(self._sounds_narrow(wide[index]))
            except InputError as error:
                failures.append(error)
        narrow = [verdict for verdict in verdicts if verdict is not None]
        if failures and not narrow:  # a missing program, most likely: say so now
            raise failures[0]
        return 1 - len(wide) / max(len(seen), 1) * (1 - (float(np.mean(narrow)) if narrow else 0))

    def seconds(self, u: Utterance) -> float:
        """Where a command hides them, the mean of those that were sampled. Ready vectors have no header."""
        header = self._headers.get(_key(u))
        whole = header.seconds if isinstance(header, Header) else self._seconds_of_commands.get(_key(u))
        if whole is not None:
            return max(0, min(whole, u.end or math.inf) - u.start)
        sampled = self._seconds_of_commands.values()
        return u.end - u.start if u.end else u.seconds or (sum(sampled) / len(sampled) if sampled else GUESSED_SECONDS)


def narrowest_band(survey: Survey, directories: Directories) -> int:
    """The telephone's rate if the training audio, the enrolments or the tests are of that band; else the wide one."""
    training = [own for name, own in directories.items() if name in TRAINING and own]
    groups = [training, *([own] for name, own in directories.items() if name not in TRAINING and own)]
    shares = (survey.narrow_share(chain.from_iterable(group)) for group in groups if group)
    return NARROW_RATE if any(share > NARROW_SHARE for share in shares) else WIDE_RATE
