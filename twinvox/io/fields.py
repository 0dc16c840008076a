"""The fields of a list of millions of short lines, as a trial list is, a chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twinvox import limits
from twinvox.arrays import Array
from twinvox.errors import InputError
from twinvox.io.text import has_more_lines, line_too_long, normal_id, not_utf8

CHUNK_CHARACTERS = 1 << 16  # small enough to stay in the processor's cache, and well below the longest line allowed
NOT_TEXT = ("\N{REPLACEMENT CHARACTER}", "\0")  # an undecodable byte; UTF-16 or binary data


@dataclass(frozen=True)
class Chunk:
    rows: list[list[str]]  # the fields of each line that is not blank
    numbers: Array  # the line number of each row


def _whole_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each with the number of its first."""
    first = 1
    with open(path, encoding="utf-8", errors="replace") as file:
        while text := file.read(CHUNK_CHARACTERS):
            text += file.readline(limits.LINE_CHARACTERS + 1)
            yield first, text
            first += text.count("\n")


def _too_many_trials(path: Path) -> InputError:
    return InputError(f"{path}: more than {limits.TRIALS:,} lines. Split the list.")


def _check(path: Path, first: int, text: str) -> None:
    if places := [text.index(mark) for mark in NOT_TEXT if mark in text]:
        raise not_utf8(path, first + text.count("\n", 0, min(places)))
    last_line_start = text.rfind("\n", 0, -1) + 1
    last = first + text.count("\n", 0, last_line_start)
    if len(text) - last_line_start > limits.LINE_CHARACTERS:  # the other lines fit in a chunk
        raise line_too_long(path, last)
    if last > limits.TRIALS:
        raise _too_many_trials(path)


def read_chunks(path: Path) -> Iterator[Chunk]:
    if has_more_lines(path, limits.TRIALS):
        raise _too_many_trials(path)
    for first, text in _whole_lines(path):
        _check(path, first, text)
        unmarked = text.replace("\ufeff", "")  # lists joined with cat keep a byte-order mark in the middle too
        rows = list(map(str.split, normal_id(unmarked).split("\n")))
        filled = np.fromiter(map(bool, rows), bool)
        if filled.any():
            yield Chunk(list(filter(None, rows)), first + np.flatnonzero(filled))
