"""Find audio files, listen to each once, and give them ids."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import xxhash
from threadpoolctl import threadpool_limits

from twinvox.data.survey import NARROW_SHARE
from twinvox.errors import InputError, describe
from twinvox.features.bandwidth import NARROW_RATE, WIDE_RATE, is_narrowband
from twinvox.io.audio import SUFFIXES, ChannelError, Recording
from twinvox.io.decoders import BLOCK_SAMPLES
from twinvox.io.text import normal_id
from twinvox.io.tsv import write_tsv
from twinvox.progress import counted

QUEUED_FILES = 4096
Result = TypeVar("Result")


class Skipped(list[tuple[str, Path, str]]):
    """The kind of problem, the file, and the details."""

    def write(self, folder: Path) -> None:
        if self:
            write_tsv(
                folder / "skipped.tsv", [{"file": str(file), "why": kind, "details": more} for kind, file, more in self]
            )

    def summary(self) -> list[str]:
        counts = ", ".join(f"{count} {kind}" for kind, count in Counter(kind for kind, _, _ in self).items())
        return [f"skipped files: {counts}; skipped.tsv lists them"] if self else []


class Ids:
    """Ids hold no spaces, so two names can collapse into one; the later then gets a number."""

    def __init__(self) -> None:
        self._given: dict[object, str] = {}
        self._taken: set[str] = set()
        self._uses = Counter[str]()

    def __call__(self, name: str, thing: object = None) -> str:
        if (key := (name := normal_id(name), thing)) not in self._given:
            plain = candidate = "_".join(name.split()) or "_"
            while candidate in self._taken:
                self._uses[plain] += 1
                candidate = f"{plain}-{self._uses[plain] + 1}"
            self._given[key] = candidate
            self._taken.add(candidate)
        return self._given[key]


def can_be_listed(path: Path) -> bool:
    """wav.scp is UTF-8, has one entry a line, and takes a final | for a command."""
    text = str(path)
    return (
        text == text.strip()
        and not text.endswith("|")
        and not any(c in "\r\n" or "\udc80" <= c <= "\udcff" for c in text)
    )


def find_audio(root: Path, skipped: Skipped) -> list[Path]:
    """Hidden files, such as ._x.wav and .DS_Store, are not even counted."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder.")
    found, visited = [], set()
    for folder, folders, names in counted(os.walk(root.absolute(), followlinks=True), "folders searched"):
        visited.add(os.path.realpath(folder))
        folders[:] = [
            f
            for f in folders
            if not f.startswith((".", "__MACOSX")) and os.path.realpath(Path(folder, f)) not in visited
        ]
        for path in (Path(folder, name) for name in names if not name.startswith(".")):
            if path.suffix.lower() not in SUFFIXES:
                skipped.append(("not audio", path, ""))
            elif not can_be_listed(path):
                skipped.append(("badly named", path, "rename it without line breaks, in UTF-8"))
            else:
                found.append(path)
    if not found:
        raise InputError(f"{root} holds no audio ({', '.join(sorted(SUFFIXES))}).")
    return sorted(found)


def for_each(paths: Sequence[Path], work: Callable[[Path], Result], jobs: int, skipped: Skipped) -> dict[Path, Result]:
    """A file that cannot be read is skipped and counted. A missing choice of channel stops everything."""

    def attempt(path: Path) -> Result | Exception:
        try:
            return work(path)
        except ChannelError:
            raise
        except (InputError, OSError) as error:
            return error

    print(f"reading {len(paths):,} files, {jobs} at a time", flush=True)
    results, pool = {}, ThreadPoolExecutor(jobs)
    batches = (paths[first : first + QUEUED_FILES] for first in range(0, len(paths), QUEUED_FILES))
    outcomes = (outcome for batch in batches for outcome in pool.map(attempt, batch))
    try:
        with threadpool_limits(1):
            for path, result in zip(counted(paths, "reading audio"), outcomes, strict=True):
                if isinstance(result, Exception):
                    skipped.append(("unreadable", path, describe(result)))
                else:
                    results[path] = result
    finally:
        pool.shutdown(cancel_futures=True)
    return results


@dataclass(frozen=True, slots=True)
class Heard:
    seconds: float
    rate: int
    narrow: bool
    channels_differ: bool
    talker: int | None  # the channel to use if none is named; None if they have different talkers
    digest: str  # of the samples, so that a copy is known under any name or lossless format

    def channel(self, named: int | None) -> int | None:
        """The one to list; None where any will do."""
        return None if not self.channels_differ else self.talker if named is None else named


def listen(recording: Recording) -> Heard:
    """`recording` is at WIDE_RATE."""
    digest, rate, talker = xxhash.xxh3_128(), recording.original_rate, recording.talker
    for first in range(0, recording.length, BLOCK_SAMPLES):
        for channel in range(recording.channels if recording.channels_differ else 1):
            digest.update(
                np.rint(recording.read(channel, slice(first, first + BLOCK_SAMPLES)) * 32768).astype(np.int32).tobytes()
            )
    narrow = rate < WIDE_RATE or is_narrowband(recording.read(talker or 0, slice(0, 60 * WIDE_RATE)))
    return Heard(recording.length / WIDE_RATE, rate, narrow, recording.channels_differ, talker, digest.hexdigest())


def drop_copies(heard: Iterable[tuple[Path, Heard]], skipped: Skipped) -> dict[Path, Heard]:
    """Also drops empty files."""
    kept: dict[str, tuple[Path, Heard]] = {}
    for path, sound in heard:
        if not sound.seconds:
            skipped.append(("empty", path, ""))
        elif kept.setdefault(sound.digest, (path, sound))[0] != path:
            skipped.append(("copies", path, f"the same audio as {kept[sound.digest][0]}"))
    return dict(kept.values())


def mostly_narrow(heard: Collection[Heard]) -> bool:
    """Whether stage 0 would train at the telephone's rate."""
    return sum(sound.narrow for sound in heard) > NARROW_SHARE * len(heard)


def drop_low_rates(heard: dict[Path, Heard], skipped: Skipped) -> dict[Path, Heard]:
    """Among wide-band audio, a run would leave these out of training, and refuse them as tests."""
    least = NARROW_RATE if mostly_narrow(heard.values()) else WIDE_RATE
    low = {path: sound for path, sound in heard.items() if sound.rate < least}
    skipped += [(f"below {least} Hz", path, f"it has {sound.rate} Hz") for path, sound in low.items()]
    return {path: sound for path, sound in heard.items() if path not in low}
