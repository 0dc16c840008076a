"""Kaldi's ark and scp files.

kaldi-io writes the plain records. Reading is done here, because it skips bad entries, is off by one in ranges and
cannot read compressed matrices.
"""

import functools
import math
import os
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from types import ModuleType
from typing import BinaryIO, NamedTuple

import numpy as np

from twinvox import limits
from twinvox.arrays import Array
from twinvox.errors import InputError

_LOCATION = re.compile(r"(?P<file>.+?)(?::(?P<offset>\d+))?(?:\[(?P<rows>\d+:\d+|:)(?:,(?P<columns>\d+:\d+|:))?\])?")
ROWS_OVERSHOOT = 3  # Kaldi clips a range that runs this far past the end
OPEN_ARCHIVES = 8  # in one reader
_PLAIN = {b"FM": (2, 4), b"DM": (2, 8), b"FV": (1, 4), b"DV": (1, 8)}  # axes, bytes a value
_COMPRESSED = {b"CM": 1, b"CM2": 2, b"CM3": 1}  # bytes a value


@functools.cache
def _kaldi_io() -> ModuleType:
    before = dict(os.environ)  # its import rewrites PATH, and prints a banner unless KALDI_ROOT exists
    os.environ["KALDI_ROOT"] = "/"
    import kaldi_io

    del os.environ["KALDI_ROOT"]
    os.environ.update(before)
    return kaldi_io


def _check_size(file: BinaryIO, shape: tuple[int, ...], size: int) -> None:
    if min(shape) < 0 or math.prod(shape) > limits.MATRIX_CELLS:
        raise ValueError(f"its header claims the size {shape}; the limit is {limits.MATRIX_CELLS:,} values")
    if file.tell() + size > os.fstat(file.fileno()).st_size:
        raise ValueError("the archive is cut short")


class Levels(NamedTuple):
    """Evenly spaced ones, for values that are known to lie `within` ±."""

    within: float
    width: int  # bytes a value

    def codes(self, values: Array) -> Array:
        top = 256**self.width - 1
        return (values * np.float32(top / (2 * self.within)) + np.float32((top + 1) / 2)).astype(f"<u{self.width}")

    def as_stored(self, values: Array) -> Array:
        """What reading gives of a matrix that was written with these."""
        return _from_levels(self.codes(values), -self.within, 2 * self.within)


def _from_levels(codes: Array, least: float, span: float) -> Array:
    values = codes.astype(np.float32)
    values *= np.float32(span / np.iinfo(codes.dtype).max)
    values += np.float32(least)
    return values


def _read_compressed(file: BinaryIO, token: bytes, wanted: slice) -> Array:
    least, span, rows, columns = struct.unpack("<ffii", file.read(16))
    width = _COMPRESSED[token]
    _check_size(file, (rows, columns), rows * columns * width + (8 * columns if token == b"CM" else 0))
    if token != b"CM":  # evenly spaced levels, row by row
        codes = np.frombuffer(file.read(rows * columns * width), f"<u{width}").reshape(rows, columns)[wanted]
        if (token, least, span) == (b"CM3", -128, 255):  # the levels are the whole numbers of an int8
            return (codes ^ np.uint8(128)).view(np.int8)
        if (token, least, span) == (b"CM2", 0, 65535):  # or of a uint16
            return codes
        return _from_levels(codes, least, span)
    # Column by column; the levels are evenly spaced between each column's quartiles 0, 1, 3 and 4.
    knots = least + span / 65535 * np.frombuffer(file.read(8 * columns), "<u2").reshape(columns, 4)
    codes = np.frombuffer(file.read(rows * columns), np.uint8).reshape(columns, rows)[:, wanted]
    decoded = [np.interp(column, [0, 64, 192, 255], knot) for column, knot in zip(codes, knots, strict=True)]
    return np.array(decoded, np.float32).reshape(codes.shape).T


def _read_text(file: BinaryIO) -> Array:
    first = file.readline(limits.LINE_CHARACTERS).strip()
    if not first.startswith(b"["):
        raise ValueError("no Kaldi matrix or vector starts there")
    lines = [first[1:]]
    while not lines[-1].endswith(b"]"):
        if not (line := file.readline(limits.LINE_CHARACTERS)):
            raise ValueError("the archive is cut short")
        lines.append(line.strip())
    values = np.array([fields for line in lines if (fields := line.rstrip(b"]").split())], float)
    return values.ravel() if len(lines) == 1 else values


def _read_record(file: BinaryIO, rows: slice = slice(None)) -> Array:
    start = file.tell()
    head = file.read(6)
    if not head:
        raise ValueError("the archive is cut short")
    if not head.startswith(b"\0B"):
        file.seek(start)
        return _read_text(file)[rows]
    token = head[2:].split(b" ")[0]
    file.seek(start + 3 + len(token))
    if token in _COMPRESSED:
        return _read_compressed(file, token, rows)
    if token not in _PLAIN:
        raise ValueError("no Kaldi matrix or vector starts there")
    axes, width = _PLAIN[token]
    shape = struct.unpack("<" + "xi" * axes, file.read(5 * axes))
    _check_size(file, shape, math.prod(shape) * width)
    wanted = range(shape[0])[rows]  # a cut of a long recording reads only its own rows
    file.seek(wanted.start * math.prod(shape[1:]) * width, os.SEEK_CUR)
    file.readinto(values := np.empty((len(wanted), *shape[1:]), f"<f{width}"))  # type: ignore[attr-defined]
    return values


def _range(text: str | None) -> slice:
    """Kaldi's ranges include both ends."""
    if text in (None, ":"):
        return slice(None)
    first, last = map(int, str(text).split(":"))
    return slice(first, last + 1)


def _check_range(wanted: slice, found: int, what: str, overshoot: int) -> None:
    if wanted.start is not None and wanted.start >= wanted.stop:
        raise ValueError(f"its range of {what}s runs backwards")
    if wanted.start is not None and (not found or wanted.stop - wanted.start > found + overshoot):
        raise ValueError(f"the range runs past the last {what}")


def _split(location: str) -> tuple[str, str | None, str | None, str | None]:
    """The file, the offset, and the ranges of rows and columns."""
    name, _, offset = location.rpartition(":")
    if offset.isascii() and offset.isdigit() and name:  # nearly always, and far quicker than the pattern
        return name, offset, None, None
    match = _LOCATION.fullmatch(location)
    return (match["file"], match["offset"], match["rows"], match["columns"]) if match else ("", None, None, None)


def archive_of(location: str) -> str:
    """The file that an scp entry points into."""
    return _split(location)[0] or location


class Reader:
    """Reads scp entries. An archive stays open for its next entries, since opening it costs more than a vector does."""

    def __init__(self) -> None:
        self._files: dict[tuple[str | Path, str], BinaryIO] = {}

    def __del__(self) -> None:
        self._close()

    def _close(self) -> None:
        while self._files:
            self._files.popitem()[1].close()

    def _open(self, folder: str | Path, name: str) -> BinaryIO:
        if (folder, name) not in self._files:
            if len(self._files) == OPEN_ARCHIVES:
                self._close()
            self._files[folder, name] = open(os.path.join(folder, name), "rb")  # noqa: SIM115 - closed by _close
        return self._files[folder, name]

    def read(self, location: str, folder: str | Path) -> Array:
        """The value at `file:offset[rows,columns]`; a relative file starts from `folder`."""
        name, offset, row_range, column_range = _split(location)
        if not name or location.endswith("|"):
            raise InputError(f"{location}: not FILE:OFFSET. Write the archive out with copy-feats or copy-vector.")
        file, rows = self._open(folder, name), _range(row_range)
        file.seek(int(offset or 0))
        try:
            value = _read_record(file, rows)
            _check_range(rows, len(value), "row", ROWS_OVERSHOOT)
            if column_range:
                if value.ndim == 1:
                    raise ValueError("a vector has no range of columns")
                value = value[:, (columns := _range(column_range))]
                _check_range(columns, value.shape[1], "column", 0)
            return value
        except (ValueError, IndexError, struct.error) as error:
            cause = "the archive is cut short" if isinstance(error, struct.error) else error
            raise InputError(f"{location}: {cause}. Write the archive again.") from None


def read(location: str, folder: Path) -> Array:
    return Reader().read(location, folder)


def read_archive(path: Path) -> Iterator[tuple[str, Array]]:
    with open(path, "rb") as file:
        while (head := file.read(1024)).strip():
            start, key = file.tell() - len(head), head.partition(b" ")[0]
            file.seek(start + len(key) + 1)
            try:
                yield key.decode().strip(), _read_record(file)
            except (ValueError, struct.error) as error:
                raise InputError(f"{path}: damaged at byte {start} ({error}). Copy or write it again.") from None


class ArkWriter(AbstractContextManager["ArkWriter"]):
    def __init__(self, path: Path) -> None:
        self._file = open(path, "wb")  # noqa: SIM115 - closed by __exit__
        self._name = path.name

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def write(self, key: str, value: Array, levels: Levels | None = None) -> str:
        """Returns the scp entry. int8 and uint16 matrices keep their size and their type."""
        self._file.write(key.encode() + b" ")
        location = f"{self._name}:{self._file.tell()}"
        if value.dtype == np.int8:
            self._file.write(b"\0BCM3 " + struct.pack("<ffii", -128, 255, *value.shape))
            self._file.write((value.view(np.uint8) ^ np.uint8(128)).tobytes())
        elif value.dtype == np.uint16:
            self._file.write(b"\0BCM2 " + struct.pack("<ffii", 0, 65535, *value.shape))
            self._file.write(value.astype("<u2", copy=False).tobytes())
        elif levels:
            token = b"\0BCM2 " if levels.width == 2 else b"\0BCM3 "
            self._file.write(token + struct.pack("<ffii", -levels.within, 2 * levels.within, *value.shape))
            self._file.write(levels.codes(value).tobytes())
        else:
            (_kaldi_io().write_mat if value.ndim == 2 else _kaldi_io().write_vec_flt)(self._file, value)
        return location


def write_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    """Parameters of any shape, as matrices keyed `name:shape`. The file appears whole or not at all."""
    draft = path.with_name(f".{path.name}.draft")
    with ArkWriter(draft) as ark:
        for name, value in arrays.items():
            array = np.asarray(value, None if np.asarray(value).dtype in (np.int8, np.float32) else float)
            matrix = array.reshape(-1, array.shape[-1] if array.ndim else 1) if array.size else np.zeros((0, 0))
            ark.write(f"{name}:{'x'.join(map(str, array.shape))}", matrix)
    draft.replace(path)


def read_arrays(path: Path) -> dict[str, Array]:
    arrays = {}
    for key, matrix in read_archive(path):
        name, _, shape = key.rpartition(":")
        try:
            arrays[name] = matrix.reshape([int(size) for size in shape.split("x") if size])
        except ValueError:
            raise InputError(f"{path}: damaged at the key {key!r}. Copy or write it again.") from None
    return arrays


def own_scp(path: Path) -> dict[str, str]:
    """A step's own SET/NAME.scp, with entries relative to SET's parent, so that a moved or copied experiment holds."""
    with open(path, encoding="utf-8", errors="surrogateescape") as file:
        return {line.partition(" ")[0]: "/".join(line.rstrip().rsplit("/", 2)[1:]) for line in file}
