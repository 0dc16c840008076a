"""Look over the audio before any long work: what it is, whether it opens, and how wide its band is."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from twinvox.data.cuts import spread
from twinvox.data.speech import NarrowbandError, segment_bounds
from twinvox.errors import FAULTS_SHOWN, Faults, InputError, describe
from twinvox.features.bandwidth import NARROW_RATE, WIDE_RATE, is_narrowband
from twinvox.io.audio import Recording, Source, needs_a_program, open_sound, source_of
from twinvox.io.datadir import Utterance, files_of, place_in_archive
from twinvox.workflow.digests import DigestCache, text_digest

SAMPLED_RECORDINGS, SAMPLED_SECONDS = 24, 45
NARROW_SHARE = 0.1  # with more telephone-band training audio than this, the model is trained at 8 kHz
MAX_CORRUPT_SHARE = 0.01
GUESSED_SECONDS = 60.0
TRAINING = ("train", "local_train")
Directories = Mapping[str, list[Utterance]]


def _words_and_files(command: str, folder: str) -> tuple[list[str], list[str]]:
    try:
        words = shlex.split(command)
    except ValueError:
        return [command], []
    paths = {word: os.path.join(folder, word.strip("<|")) for word in words}
    others = [word for word in words if not os.path.isfile(paths[word])]
    return others, [paths[word] for word in words if word not in others]


def content_digest(utterance: Utterance, content: str, digests: DigestCache) -> str:
    """Of what its recording holds. A file's name does not count; a command's words, and the files among them, do."""
    files, text = files_of(utterance, content), list[str]()
    if utterance.entry.endswith("|"):
        text, named = _words_and_files(utterance.entry, utterance.folder)
        files += named
    elif content != "wav.scp":
        text = [place_in_archive(utterance, content)]
    return text_digest("\0".join([*text, *map(digests, files)]))


def check_corrupt_share(corrupt: Sequence[str], total: int) -> None:
    if len(corrupt) > MAX_CORRUPT_SHARE * total:
        heading = f"{len(corrupt)} of {total} training utterances cannot be read; at most 1% may be left out:"
        raise InputError("\n  ".join([heading, *list(dict.fromkeys(corrupt))[:FAULTS_SHOWN]]))


class Survey:
    def __init__(self) -> None:
        self._headers: dict[Source, tuple[float, int, int] | InputError] = {}  # seconds, rate, channels
        self._mixed: set[Source] = set()

    def _header(self, source: Source) -> tuple[float, int, int] | None:
        """None if only running a program would tell."""
        if source not in self._headers and not needs_a_program(source):
            try:
                with open_sound(source) as sound:
                    self._headers[source] = 0, WIDE_RATE, 1
                    if sound:
                        self._headers[source] = sound.frames / sound.samplerate, sound.samplerate, sound.channels
            except (InputError, OSError) as error:
                self._headers[source] = InputError(describe(error))
        if isinstance(header := self._headers.get(source), InputError):
            raise header
        return header

    def check(self, utterance: Utterance) -> None:
        """Raises InputError if the file is corrupt or the segment lies outside it."""
        if header := self._header(_source(utterance)):
            segment_bounds(utterance, header[0])

    def check_channel(self, utterance: Utterance) -> None:
        source = _source(utterance)
        channels = header[2] if (header := self._header(source)) else 1
        if channels > 1 and utterance.channel not in range(channels) and source not in self._mixed:
            self._mixed.add(source)
            Recording(source, seconds=SAMPLED_SECONDS).pick_channel(utterance.channel)

    def is_below(self, utterance: Utterance, rate: int) -> bool:
        header = self._header(_source(utterance))
        return bool(header and header[0] and header[1] < rate)

    def narrow_share(self, utterances: Sequence[Utterance]) -> float:
        """Of the recordings, by their headers and by listening to a sample of those whose headers say wide."""
        recordings = list({_source(u): u for u in utterances}.values())
        wide, narrow, failures = [u for u in recordings if not self.is_below(u, WIDE_RATE)], [], []
        for utterance in (wide[i] for i in spread(len(wide), SAMPLED_RECORDINGS)):
            try:
                sound = Recording(source := _source(utterance), WIDE_RATE, SAMPLED_SECONDS)
            except InputError as error:
                failures.append(error)
                continue
            self._headers.setdefault(source, (sound.original_seconds, sound.original_rate, sound.channels))
            samples = sound.read(min(utterance.channel or 0, sound.channels - 1), slice(None))
            narrow += [sound.original_rate < WIDE_RATE or is_narrowband(samples)] if samples.any() else []
        if failures and not narrow:  # a missing program, most likely: say so now
            raise failures[0]
        return 1 - len(wide) / max(len(recordings), 1) * (1 - (float(np.mean(narrow)) if narrow else 0))

    def durations(self, utterances: Sequence[Utterance]) -> list[float]:
        """Where a command hides one, the mean of those that were sampled."""
        sampled = [h[0] for source, h in self._headers.items() if isinstance(h, tuple) and needs_a_program(source)]
        guess = float(np.mean(sampled)) if sampled else GUESSED_SECONDS

        def seconds(u: Utterance) -> float:
            header = self._headers.get(_source(u)) if self._headers else None  # ready vectors have none
            if isinstance(header, tuple):
                return max(0, min(header[0], u.end or np.inf) - u.start)
            return u.end - u.start if u.end else u.seconds or guess

        return [seconds(utterance) for utterance in utterances]


def _source(utterance: Utterance) -> Source:
    return source_of(utterance.entry, Path(utterance.folder))


@dataclass(frozen=True)
class Findings:
    rate: int
    usable: dict[str, list[Utterance]]
    corrupt: list[tuple[str, str]]  # training utterances, each with its reason
    narrow: list[tuple[str, str]]


def _choose_rate(survey: Survey, training: Sequence[Utterance], asked: int | None) -> int:
    share = survey.narrow_share(training)
    if asked == WIDE_RATE and share > 0.5:
        raise NarrowbandError("the training audio", WIDE_RATE)
    return asked or (NARROW_RATE if share > NARROW_SHARE else WIDE_RATE)


def _sort_out(survey: Survey, utterances: Sequence[Utterance]) -> tuple[list[Utterance], dict[str, str]]:
    """Those that open, and the reason for each of the others."""
    readable, reasons = [], {}
    for utterance in utterances:
        try:
            survey.check(utterance)
            readable.append(utterance)
        except InputError as error:
            reasons[utterance.id] = str(error)
    return readable, reasons


def _below_rate(survey: Survey, utterances: Sequence[Utterance], rate: int) -> dict[str, str]:
    return {u.id: str(NarrowbandError(u.entry, rate)) for u in utterances if survey.is_below(u, rate)}


def _check_training(survey: Survey, directories: Directories, asked_rate: int | None, faults: Faults) -> Findings:
    """Training may lose a few utterances, and settles the rate."""
    usable, corrupt, narrow = dict[str, list[Utterance]](), list[tuple[str, str]](), list[tuple[str, str]]()
    for name, utterances in directories.items():
        usable[name], reasons = _sort_out(survey, utterances)
        corrupt += reasons.items()
    readable, rate = [utterance for own in usable.values() for utterance in own], asked_rate
    _check_channels(survey, readable, faults)
    with faults.collecting():
        check_corrupt_share([reason for _, reason in corrupt], len(readable) + len(corrupt))
    with faults.collecting():
        rate = _choose_rate(survey, readable, asked_rate) if readable else asked_rate
    for name, utterances in usable.items():
        below = _below_rate(survey, utterances, rate or NARROW_RATE)
        usable[name] = [utterance for utterance in utterances if utterance.id not in below]
        narrow += below.items()
    return Findings(rate or NARROW_RATE, usable, corrupt, narrow)


def _check_channels(survey: Survey, utterances: Sequence[Utterance], faults: Faults) -> None:
    for utterance in utterances:
        with faults.collecting():
            survey.check_channel(utterance)


def _evaluation_faults(survey: Survey, name: str, utterances: Sequence[Utterance], rate: int) -> Faults:
    readable, reasons = _sort_out(survey, utterances)
    below = _below_rate(survey, readable, rate)
    faults = Faults([*reasons.values(), *below.values()])
    _check_channels(survey, readable, faults)
    with faults.collecting():
        if readable and not below and survey.narrow_share(readable) > 0.5 and rate == WIDE_RATE:
            raise NarrowbandError(f"the audio of --{name}", WIDE_RATE)
    return faults


def check_audio(survey: Survey, directories: Directories, asked_rate: int | None, faults: Faults) -> Findings:
    """Enrolment and test may lose nothing: each of their problems is a fault."""
    training = {name: own for name, own in directories.items() if name in TRAINING}
    evaluation = {name: list(own) for name, own in directories.items() if name not in training}
    findings = _check_training(survey, training, asked_rate, faults)
    found = (
        fault for name, own in evaluation.items() for fault in _evaluation_faults(survey, name, own, findings.rate)
    )
    faults += dict.fromkeys(found)  # many segments may share one bad file
    return replace(findings, usable=findings.usable | evaluation)


def narrowest_band(survey: Survey, directories: Directories) -> int:
    """The telephone's rate if the training audio, the enrolments or the tests are of that band; else the wide one."""
    training = [utterance for name in TRAINING for utterance in directories.get(name, ())]
    groups = [training, *(own for name, own in directories.items() if name not in TRAINING)]
    return NARROW_RATE if any(survey.narrow_share(own) > NARROW_SHARE for own in groups if own) else WIDE_RATE
