"""Lines of UTF-8 text, however they were saved, and files that appear whole."""

import json
import math
import os
import re
import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from twinvox import limits
from twinvox.errors import InputError

_UNDECODED = re.compile("[\0\udc80-\udcff]")  # NUL means UTF-16 or binary data


def not_utf8(path: Path, line: int) -> InputError:
    return InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.")


def line_too_long(path: Path, line: int) -> InputError:
    return InputError(
        f"{path}, line {line}: longer than {limits.LINE_CHARACTERS:,} characters. Is this the right file?"
    )


def raw_lines(path: Path) -> Iterator[str]:
    with open(path, encoding="utf-8", errors="surrogateescape") as file:
        for number, line in enumerate(iter(lambda: file.readline(limits.LINE_CHARACTERS + 1), ""), 1):
            if _UNDECODED.search(line):
                raise not_utf8(path, number)
            if len(line) > limits.LINE_CHARACTERS:
                raise line_too_long(path, number)
            if number > limits.LIST_LINES:
                raise InputError(f"{path}: more than {limits.LIST_LINES:,} lines. Use a subset.")
            yield line.lstrip("\ufeff")  # lists joined with cat keep a byte-order mark in the middle too


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines that are not blank, stripped."""
    return ((number, text) for number, line in enumerate(raw_lines(path), 1) if (text := line.strip()))


def normal_id(text: str) -> str:
    """é is one character from a keyboard and two from a macOS file name; as an id they are the same."""
    return unicodedata.normalize("NFC", text)


def as_on_disk(folder: Path, name: str) -> str:
    """Likewise in a path: a list written on macOS may be used on Linux, which tells the two apart."""
    spellings = () if name.isascii() else (name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD")))
    return next((spelling for spelling in spellings if os.path.exists(folder / spelling)), name)


def parse_number(text: str) -> float:
    """A finite number, with a decimal point or comma. Raises ValueError."""
    value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    if not math.isfinite(value):
        raise ValueError(text)
    return value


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
