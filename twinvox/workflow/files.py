"""The files that twinvox writes for itself: JSON, lines, and files and folders that appear whole."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from twinvox.errors import InputError


def write_text(path: Path, text: str) -> None:
    """The file appears whole or not at all."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        draft.write_text(text, encoding="utf-8", errors="surrogateescape")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yields a draft, which becomes `path` if all goes well. A folder that holds anything is never written to."""
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path} already exists. Name a new folder, or an empty one.")
    path = path.resolve()
    (draft := path.with_name(f".{path.name}.{os.getpid()}.draft")).mkdir(parents=True)
    try:
        yield draft
        draft.replace(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, sort_keys=True, default=str) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_rows(path: Path, rows: Iterable[object]) -> None:
    """One JSON value a line, so that a reader can stream them."""
    write_lines(path, map(json.dumps, rows))


def read_rows(path: Path) -> Iterator[Any]:
    with open(path, "rb") as file:
        yield from map(json.loads, file)
