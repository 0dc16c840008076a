"""Digests of values, files and source code, which decide whether an output is up to date."""

import functools
import json
import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

import xxhash

from twinvox.workflow.files import read_json, write_json

PACKAGE = Path(__file__).resolve().parents[1]
SETTLED_NANOSECONDS = 2 * 10**9  # a file changed this recently could change again within one tick of a coarse clock
_IMPORT = re.compile(r"^\s*from twinvox((?:\.\w+)*) import (\([^)]*\)|.*)", re.MULTILINE)


def digest_of(value: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True, default=str).encode())


def file_digest(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


class DigestCache:
    """Reads a file again only if its size, inode or times changed. No program can set the ctime back."""

    def __init__(self, path: Path) -> None:
        self._path, self._changed = path, False
        self._known: dict[str, list[str]] = read_json(path) if path.is_file() else {}

    def __call__(self, path: Path) -> str:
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


@functools.cache
def _imports(script: Path) -> list[Path]:
    found = []
    for module, names in _IMPORT.findall(script.read_text(encoding="utf-8")):
        stem = PACKAGE.joinpath(*module.split(".")[1:])
        candidates = [stem.with_suffix(".py"), stem / "__init__.py"] if module else []
        found += [*candidates, *(stem / f"{name}.py" for name in re.findall(r"\w+", names))]
    return [path for path in found if path.is_file()]


def source_digest(scripts: Iterable[Path]) -> str:
    """Of these files and the modules that they import, less those that only parse options and run jobs."""
    machinery = {
        PACKAGE / f"{name}.py" for name in ("recipe/settings", "recipe/step", "workflow/experiment", "workflow/jobs")
    }
    seen, waiting = set(), list(scripts)
    while waiting:
        if (script := waiting.pop()) not in seen and script not in machinery:
            seen.add(script)
            waiting += _imports(script)
    return digest_of(sorted(map(file_digest, seen)))
