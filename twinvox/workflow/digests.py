"""Digests of values and files, which decide whether an output is up to date."""

import functools
import hashlib
import json
import os
import time
from collections.abc import Iterable
from pathlib import Path

import xxhash

from twinvox.arrays import Array
from twinvox.workflow.files import read_rows, write_rows
from twinvox.workflow.on_disk import DiskDict

RECENT_FILES = 4096  # what is known of this many stays at hand
SETTLED_NANOSECONDS = 2 * 10**9  # a file changed this recently could change again within one tick of a coarse clock


def text_digest(text: str) -> str:
    return xxhash.xxh3_128_hexdigest(text.encode(errors="surrogateescape"))


def digest_of(value: object) -> str:
    return text_digest(json.dumps(value, sort_keys=True, default=str))


def file_digest(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def arrays_digest(arrays: Iterable[Array]) -> str:
    digest = xxhash.xxh3_128()
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()


def digest_of_all(values: Iterable[object]) -> str:
    """In any order, and one at a time."""
    return f"{sum(int(digest_of(value), 16) for value in values) % 2**128:032x}"


class DigestCache:
    """Reads a file again only if its size, inode or times changed. No program can set the ctime back."""

    def __init__(self, folder: Path) -> None:
        self._path, self._changed = folder / "digests.jsonl", False
        self._recent = functools.lru_cache(RECENT_FILES)(self._check)  # an archive is named by every vector in it
        self._known = DiskDict[list[str]]()  # each file's stamp and digest
        self._known.update(read_rows(self._path) if self._path.is_file() else ())

    def __call__(self, path: str | Path) -> str:
        return self._recent(str(path))

    def _check(self, path: str) -> str:
        status = os.stat(path)
        stamp = f"{status.st_size} {status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"
        if (known := self._known.get(path)) and known[0] == stamp:
            return known[1]
        digest = file_digest(path)
        if time.time_ns() - status.st_ctime_ns > SETTLED_NANOSECONDS:
            self._known[path], self._changed = [stamp, digest], True
        return digest

    def save(self) -> None:
        if self._changed:
            write_rows(draft := self._path.with_suffix(".draft"), self._known.pairs())
            draft.replace(self._path)
