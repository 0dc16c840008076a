"""Enrolled speakers, in one file that only its owner can read. It holds embeddings, never audio."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from twinvox.arrays import Array
from twinvox.backend.scorers.pooled import pool
from twinvox.backend.transforms import length_norm
from twinvox.data.embeddings import Embedding, Embeddings
from twinvox.errors import DamagedError, InputError
from twinvox.io.text import normal_id
from twinvox.serving.model import Model
from twinvox.serving.store_file import StoreFile, transaction

SAME_RECORDING_SLACK = 0.1  # of its seconds of speech
NAME_CHARACTERS = 200
CHECKED_WHOLE_BYTES = 64 << 20  # in a larger store, a command checks the rows that it reads
ZEROED_BYTES = 3000  # most of a page
COLUMNS = {"speakers": "name, recordings, seconds, vector", "recordings": "name, seconds, vector, supervector"}
Row = tuple[Any, ...]


def checked_name(name: str) -> str:
    name = normal_id(name.strip())
    if not 0 < len(name) <= NAME_CHARACTERS or not name.isprintable():
        raise InputError(f"a speaker's name must be 1 to {NAME_CHARACTERS} printable characters.")
    return name


def _same_recording(old: Embedding, new: Embedding, model: Model) -> bool:
    differ_in_length = abs(old.seconds - new.seconds) > SAME_RECORDING_SLACK * old.seconds  # False if unknown
    cosine = length_norm(old.vector - model.centre) @ length_norm(new.vector - model.centre)
    return bool(1 - cosine <= model.extractor.copy_distance(old.seconds) and not differ_in_length)


def _checksum(row: Row) -> bytes:
    digest = xxhash.xxh3_64()
    for value in row:
        digest.update(value if isinstance(value, bytes) else f"{value} ".encode())
    return digest.digest()


def _ends_in_a_lost_page(row: Row) -> bool:
    """All that shows of damage in a row with no checksum. Too few frames leave zeros too, but then all over."""
    blob = row[-1] or b""
    return blob.endswith(bytes(ZEROED_BYTES)) and blob.count(0) < len(blob) / 2


def _stored_seconds(seconds: float) -> float | None:
    return None if math.isnan(seconds) else float(seconds)


class Store:
    """One transaction; `open_store` gives it."""

    def __init__(self, file: StoreFile) -> None:
        self._file = file
        self._checksum_column = "NULL" if file.version == 1 else "checksum"

    def _select(self, table: str, condition: str = "", *values: object) -> Iterator[Row]:
        for found in self._file.sql(
            f"SELECT {COLUMNS[table]}, {self._checksum_column} FROM {table} {condition}", values
        ):
            row, checksum = found[:-1], found[-1]
            if _ends_in_a_lost_page(row) if checksum is None else checksum != _checksum(row):
                raise DamagedError(self._file.path, "is damaged")
            yield row

    def _insert(self, table: str, row: Row) -> None:
        self._file.sql(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?, ?, ?)", (*row, _checksum(row)))

    def check_whole(self) -> None:
        self._file.check_pages()
        for name, _, _ in self.speakers():
            self._recordings(name)

    def speakers(self) -> list[tuple[str, int, float | None]]:
        """Each name, with its recordings and seconds of speech."""
        return [(name, count, seconds) for name, count, seconds, _ in self._select("speakers", "ORDER BY name")]

    def pooled_vectors(self) -> tuple[Sequence[str], Array]:
        if not (rows := list(self._select("speakers"))):
            raise InputError(f"nobody is enrolled in {self._file.path}. Use twinvox enroll.")
        names, _, _, vectors = zip(*rows, strict=True)
        return names, np.frombuffer(b"".join(vectors), "<f4").reshape(len(names), -1)

    def _recordings(self, name: str) -> list[Embedding]:
        rows = list(self._select("recordings", "WHERE name = ? ORDER BY rowid", name))
        if len(rows) != sum(count for _, count, _, _ in self._select("speakers", "WHERE name = ?", name)):
            raise DamagedError(self._file.path, f"is damaged: it has lost recordings of '{name}'")
        return [
            Embedding(
                np.frombuffer(vector, "<f4"), seconds or np.nan, np.frombuffer(levels, np.int8) if levels else None
            )
            for _, seconds, vector, levels in rows
        ]

    def recordings(self, name: str) -> list[Embedding]:
        if not (found := self._recordings(checked_name(name))):
            raise InputError(f"'{name}' is not enrolled in {self._file.path}. twinvox list shows who is.")
        return found

    def enroll(self, name: str, embeddings: Sequence[Embedding], model: Model) -> int:
        """Returns how many were new. Supervectors are kept for any system, so that another can take the store over."""
        name = checked_name(name)
        kept = self._recordings(name)
        before = len(kept)
        for new in embeddings:
            if not any(_same_recording(old, new, model) for old in kept):
                levels = None if new.supervector is None else new.supervector.tobytes()
                self._insert(
                    "recordings", (name, _stored_seconds(new.seconds), new.vector.astype("<f4").tobytes(), levels)
                )
                kept.append(new)
        pooled = pool(Embeddings.stack([Embedding(e.vector, e.seconds) for e in kept], np.zeros(len(kept), int)))
        vector = pooled.vectors.astype("<f4").tobytes()
        self._insert("speakers", (name, len(kept), _stored_seconds(pooled.seconds[0]), vector))
        return len(kept) - before

    def remove(self, name: str) -> None:
        self.recordings(name)
        for table in COLUMNS:
            self._file.sql(f"DELETE FROM {table} WHERE name = ?", [checked_name(name)])


def _check_model(file: StoreFile, model: Model) -> None:
    if file.sql("SELECT embedding_id FROM model").fetchone() != (model.embedding_id,):
        raise InputError(
            f"{file.path} was enrolled with another model than {model.folder}. Use that one, or enrol afresh."
        )


@contextmanager
def open_store(path: Path, model: Model | None = None, write: bool = False) -> Iterator[Store]:
    """Changes are committed together at the end, or not at all. Writing with a model creates the store if need be."""
    with transaction(path, write, create=write and model is not None) as file:
        if file.is_blank:
            if not (write and model):
                raise InputError(f"nobody is enrolled in {path}. Use twinvox enroll.")
            file.create(model.embedding_id)
        file.check_format()
        if path.stat().st_size <= CHECKED_WHOLE_BYTES:
            Store(file).check_whole()
        if model:
            _check_model(file, model)
        if write:
            file.upgrade()
            if path.stat().st_mode & 0o077:
                path.chmod(0o600)
        yield Store(file)
