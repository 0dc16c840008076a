"""Lines of UTF-8 text, however they were saved."""

import math
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from twinvox import limits
from twinvox.errors import InputError

_UNDECODED = re.compile("[\0\udc80-\udcff]")  # NUL means UTF-16 or binary data


def not_utf8(path: Path, line: int) -> InputError:
    return InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.")


def line_too_long(path: Path, line: int) -> InputError:
    return InputError(
        f"{path}, line {line}: longer than {limits.LINE_CHARACTERS:,} characters. Is this the right file?"
    )


def has_more_lines(path: Path, limit: int) -> bool:
    """By counting line ends, which takes a second a gigabyte. A pipe cannot be read twice, and is not counted."""
    if not path.is_file() or path.stat().st_size <= limit:
        return False
    feeds = returns = 0
    with open(path, "rb") as file:
        while max(feeds, returns) <= limit and (block := file.read(1 << 20)):
            feeds, returns = feeds + block.count(b"\n"), returns + (block.count(b"\r") if b"\r" in block else 0)
    return max(feeds, returns) > limit


def too_many_lines(path: Path) -> InputError:
    return InputError(f"{path}: more than {limits.LIST_LINES:,} lines. Use a subset.")


def check_line_count(path: Path) -> None:
    if has_more_lines(path, limits.LIST_LINES):
        raise too_many_lines(path)


def raw_lines(path: Path) -> Iterator[str]:
    check_line_count(path)
    with open(path, encoding="utf-8", errors="surrogateescape") as file:
        for number, line in enumerate(iter(lambda: file.readline(limits.LINE_CHARACTERS + 1), ""), 1):
            if _UNDECODED.search(line):
                raise not_utf8(path, number)
            if len(line) > limits.LINE_CHARACTERS:
                raise line_too_long(path, number)
            if number > limits.LIST_LINES:
                raise too_many_lines(path)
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
