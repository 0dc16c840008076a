"""Find audio files, listen to each once, and give them ids."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import xxhash

from twinvox.errors import InputError, describe
from twinvox.features.bandwidth import WIDE_RATE, is_narrowband
from twinvox.io.audio import BLOCK_SAMPLES, SUFFIXES, Recording, SetupError
from twinvox.io.text import normal_id
from twinvox.io.tsv import write_tsv
from twinvox.progress import progress_bar
from twinvox.workflow.processes import usable_cores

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

    def __call__(self, name: str, thing: object = None) -> str:
        if (key := (name := normal_id(name), thing)) not in self._given:
            plain = candidate = "_".join(name.split()) or "_"
            count = 1
            while candidate in self._taken:
                candidate = f"{plain}-{(count := count + 1)}"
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
    for folder, folders, names in os.walk(root.absolute(), followlinks=True):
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


def for_each(paths: Sequence[Path], work: Callable[[Path], Result], skipped: Skipped) -> dict[Path, Result]:
    """A file that cannot be read is skipped and counted. A missing program or choice stops everything."""

    def attempt(path: Path) -> Result | Exception:
        try:
            return work(path)
        except SetupError:
            raise
        except (InputError, OSError) as error:
            return error

    results, pool = {}, ThreadPoolExecutor(usable_cores())
    try:
        with progress_bar("reading audio", len(paths)) as bar:
            for path, result in zip(paths, pool.map(attempt, paths), strict=True):
                if isinstance(result, Exception):
                    skipped.append(("unreadable", path, describe(result)))
                else:
                    results[path] = result
                bar.update()
    finally:
        pool.shutdown(cancel_futures=True)
    return results


@dataclass(frozen=True)
class Heard:
    seconds: float
    narrow: bool
    channels_differ: bool
    digest: str  # of the samples, so that a copy is known under any name or lossless format


def listen(recording: Recording) -> Heard:
    """`recording` is at WIDE_RATE."""
    digest = xxhash.xxh3_128()
    for first in range(0, recording.length, BLOCK_SAMPLES):
        for channel in range(recording.channels if recording.channels_differ else 1):
            digest.update(
                np.rint(recording.read(channel, slice(first, first + BLOCK_SAMPLES)) * 32768).astype(np.int32).tobytes()
            )
    narrow = recording.original_rate < WIDE_RATE or is_narrowband(recording.read(0, slice(0, 60 * WIDE_RATE)))
    return Heard(recording.length / WIDE_RATE, narrow, recording.channels_differ, digest.hexdigest())


def drop_copies(heard: Iterable[tuple[Path, Heard]], skipped: Skipped) -> dict[Path, Heard]:
    """Also drops empty files."""
    kept: dict[str, tuple[Path, Heard]] = {}
    for path, sound in heard:
        if not sound.seconds:
            skipped.append(("empty", path, ""))
        elif kept.setdefault(sound.digest, (path, sound))[0] != path:
            skipped.append(("copies", path, f"the same audio as {kept[sound.digest][0]}"))
    return dict(kept.values())
