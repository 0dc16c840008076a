"""Digests of values and files, which decide whether an output is up to date."""

import json
import os
import time
from collections.abc import Iterable
from pathlib import Path

import xxhash

from twinvox.arrays import Array
from twinvox.workflow.files import read_json, write_json

SETTLED_NANOSECONDS = 2 * 10**9  # a file changed this recently could change again within one tick of a coarse clock


def text_digest(text: str) -> str:
    return xxhash.xxh3_128_hexdigest(text.encode(errors="surrogateescape"))


def digest_of(value: object) -> str:
    return text_digest(json.dumps(value, sort_keys=True, default=str))


def file_digest(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def arrays_digest(arrays: Iterable[Array]) -> str:
    digest = xxhash.xxh3_128()
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()


class DigestCache:
    """Reads a file again only if its size, inode or times changed. No program can set the ctime back."""

    def __init__(self, path: Path) -> None:
        self._path, self._changed = path, False
        self._checked: dict[str, str] = {}  # in this process; an archive is named by every vector in it
        self._known: dict[str, list[str]] = read_json(path) if path.is_file() else {}

    def __call__(self, path: str | Path) -> str:
        if (name := str(path)) not in self._checked:
            self._checked[name] = self._check(Path(name))
        return self._checked[name]

    def _check(self, path: Path) -> str:
        status = os.stat(path)
        stamp = f"{status.st_size} {status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"
        if self._known.get(str(path), [""])[0] == stamp:
            return self._known[str(path)][1]
        digest = file_digest(path)
        if time.time_ns() - status.st_ctime_ns > SETTLED_NANOSECONDS:
            self._known[str(path)], self._changed = [stamp, digest], True
        return digest

    def save(self) -> None:
        if self._changed:
            write_json(self._path, self._known)
