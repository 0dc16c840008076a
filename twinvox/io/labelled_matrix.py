"""Embeddings as one matrix, and the file that says whose each row is."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twinvox.arrays import Array
from twinvox.errors import InputError
from twinvox.io.spreadsheet import NoHeaderError, Sheet
from twinvox.io.text import normal_id, read_lines
from twinvox.io.vectors import is_npy

LABEL_COLUMNS = ("speaker", "id", "conversation", "sex", "duration")


@dataclass(frozen=True, slots=True)
class Label:
    line: int
    speaker: str
    id: str = ""
    conversation: str = ""
    sex: str = ""
    duration: str = ""


def _load(path: Path) -> Array:
    try:
        return np.load(path, mmap_mode="r")
    except ValueError as error:
        raise InputError(f"{path}: {error}. Write an array of numbers or of strings, with numpy.save.") from None


def _spaced(line: str) -> str:
    """Commas separate the numbers, unless something else does: then they are decimal."""
    cells = re.split(r"[;\s]+", re.sub(r",\s+", ",", line).replace('"', ""))
    return " ".join(cells).replace(",", "." if len(cells) > 1 else " ")


def _read_text(path: Path) -> Array:
    try:
        with warnings.catch_warnings(action="ignore"):  # of an empty file, which is refused later
            matrix = np.loadtxt((_spaced(line) for _, line in read_lines(path)), np.float32, ndmin=2)
    except (ValueError, InputError) as error:
        raise InputError(f"{path} is not a matrix of numbers ({error}). Write it with numpy.save.") from None
    if len(matrix) > 2 and (np.diff(matrix[:, 0]) == 1).all():
        raise InputError(f"{path}: its first column just counts the rows. Save it with no index and no header.")
    return matrix


def read_matrix(path: Path) -> Array:
    """(rows, ...), from numpy.save or numpy.savetxt."""
    matrix = _load(path) if is_npy(path) else _read_text(path)
    if matrix.ndim < 2 or not matrix.size:
        raise InputError(f"{path} has the shape {matrix.shape}. Give one row for each utterance.")
    return matrix


def _plain_labels(path: Path) -> list[Label]:
    """A speaker on each line, or utt2spk. A name may hold a space, but then its first word recurs."""
    lines = [(number, normal_id(line).split()) for number, line in read_lines(path)]
    if all(len(words) == 2 for _, words in lines) and len({words[0] for _, words in lines}) == len(lines):
        return [Label(number, speaker, name) for number, (name, speaker) in lines]
    return [Label(number, " ".join(words)) for number, words in lines]


def read_labels(path: Path, chosen: dict[str, str]) -> list[Label]:
    """`chosen` maps names of LABEL_COLUMNS to a sheet's titles."""
    if is_npy(path):
        values = _load(path).ravel().tolist()
        return [Label(row, own.decode() if isinstance(own, bytes) else str(own)) for row, own in enumerate(values, 1)]
    try:
        return [Label(line.number, **line.cells) for line in Sheet(path, chosen, ["speaker"], LABEL_COLUMNS)]
    except NoHeaderError:
        if chosen:
            raise
        return _plain_labels(path)
