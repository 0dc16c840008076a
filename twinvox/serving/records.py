"""The rows of a store, in one file that only its owner can read. They hold embeddings, never audio."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash

from twinvox.arrays import Array
from twinvox.backend.scorers.pooled import pool
from twinvox.data.embeddings import Embedding, Embeddings
from twinvox.errors import DamagedError, InputError
from twinvox.features.repeats import keepsake
from twinvox.io.text import normal_id
from twinvox.serving.model import Model
from twinvox.serving.store_file import StoreFile, transaction
from twinvox.serving.verdict import Rule

NAME_CHARACTERS = 200
CHECKED_WHOLE_BYTES = 64 << 20  # in a larger store, a command checks the rows that it reads
ZEROED_BYTES = 3000  # most of a page
COLUMNS = {
    "speakers": "name, recordings, seconds, vector, checksum",
    "recordings": "name, seconds, vector, supervector, fingerprints, checksum",
    "rule": "rule, checksum",
}
Row = tuple[Any, ...]


class NotEnrolledError(InputError):
    code = "not_enrolled"


class WrongModelError(InputError):
    code = "wrong_model"


class Speaker(NamedTuple):
    name: str
    recordings: int
    seconds: float | None  # of speech


def checked_name(name: str) -> str:
    name = normal_id(name.strip())
    if not 0 < len(name) <= NAME_CHARACTERS or not name.isprintable():
        raise InputError(f"a speaker's name must be 1 to {NAME_CHARACTERS} printable characters.")
    return name


def _checksum(row: Row) -> bytes:
    return xxhash.xxh3_64_digest(b"".join([own if type(own) is bytes else f"{own} ".encode() for own in row]))


def _ends_in_a_lost_page(row: Row) -> bool:
    """All that shows of damage in a row with no checksum. Too few frames leave zeros too, but then all over."""
    blob = next((value for value in reversed(row) if isinstance(value, bytes)), b"")
    return blob.endswith(bytes(ZEROED_BYTES)) and blob.count(0) < len(blob) / 2


def _stored_seconds(seconds: float) -> float | None:
    return None if math.isnan(seconds) else float(seconds)


def _row_of(name: str, new: Embedding) -> Row:
    """Supervectors are kept for any system, so that another can take the store over."""
    levels = None if new.supervector is None else new.supervector.tobytes()
    prints = None if new.fingerprints is None else keepsake(new.fingerprints).astype("<u4").tobytes()
    return name, _stored_seconds(new.seconds), new.vector.astype("<f4").tobytes(), levels, prints


def _embedding_of(row: Row) -> Embedding:
    _, seconds, vector, levels, prints = row
    supervector = np.frombuffer(levels, np.int8) if levels else None
    fingerprints = np.frombuffer(prints, "<u4") if prints else None
    return Embedding(np.frombuffer(vector, "<f4"), seconds or np.nan, supervector, fingerprints)


class Records:
    """One transaction; `open_records` gives it. Names have been checked."""

    def __init__(self, file: StoreFile) -> None:
        self._file, self._is_format_1 = file, file.version == 1

    def _select(self, table: str, condition: str = "", *values: object) -> Iterator[Row]:
        columns = COLUMNS[table]
        if self._is_format_1:
            columns = columns.replace("fingerprints", "NULL").replace("checksum", "NULL")
        for found in self._file.sql(f"SELECT {columns} FROM {table} {condition}", values):
            row, checksum = found[:-1], found[-1]
            if _ends_in_a_lost_page(row) if checksum is None else checksum != _checksum(row):
                raise DamagedError(self._file.path, "is damaged")
            yield row

    def _insert(self, table: str, row: Row) -> None:
        self._file.sql(f"INSERT OR REPLACE INTO {table} VALUES (?{', ?' * len(row)})", (*row, _checksum(row)))

    def check_whole(self) -> None:
        self._file.check_pages()
        for speaker in self.speakers():
            self.recordings(speaker.name)

    def speakers(self) -> list[Speaker]:
        return [Speaker(*row[:3]) for row in self._select("speakers", "ORDER BY name")]

    def names(self) -> list[str]:
        """From the index alone, which is quick in a large store."""
        return [name for (name,) in self._file.sql("SELECT name FROM speakers ORDER BY name")]

    def row_of(self, name: str) -> Row:
        for row in self._select("speakers", "WHERE name = ?", name):
            return row
        raise DamagedError(self._file.path, f"is damaged: it has lost '{name}'")

    def _all_speakers(self) -> list[Row]:
        """`_checksum` is written out for this table, which is three times quicker. Any doubt goes the usual way."""
        if not self._is_format_1:
            rows, digest = (
                self._file.sql(f"SELECT {COLUMNS['speakers']} FROM speakers").fetchall(),
                xxhash.xxh3_64_digest,
            )
            if all(type(v) is bytes and digest(f"{n} {r} {s} ".encode() + v) == own for n, r, s, v, own in rows):
                return rows
        return list(self._select("speakers"))

    def pooled_vectors(self) -> tuple[Sequence[str], Array]:
        if not (rows := self._all_speakers()):
            raise NotEnrolledError(f"nobody is enrolled in {self._file.path}. Use twinvox enroll.")
        names, _, _, vectors, *_ = zip(*rows, strict=True)
        return names, np.frombuffer(b"".join(vectors), "<f4").reshape(len(names), -1)

    def recordings(self, name: str, latest: int = 2**31, missing_ok: bool = False) -> list[Embedding]:
        """Their fingerprints are keepsakes."""
        rows = list(self._select("recordings", "WHERE name = ? ORDER BY rowid DESC LIMIT ?", name, latest))
        if len(rows) != min(latest, sum(count for _, count, _, _ in self._select("speakers", "WHERE name = ?", name))):
            raise DamagedError(self._file.path, f"is damaged: it has lost recordings of '{name}'")
        if not (rows or missing_ok):
            raise NotEnrolledError(f"'{name}' is not enrolled in {self._file.path}. twinvox list shows who is.")
        return [_embedding_of(row) for row in reversed(rows)]

    def add(self, name: str, embeddings: Sequence[Embedding]) -> None:
        kept = [*self.recordings(name, missing_ok=True), *embeddings]
        for new in embeddings:
            self._insert("recordings", _row_of(name, new))
        pooled = pool(Embeddings.of_models([[Embedding(own.vector, own.seconds) for own in kept]]))
        vector = pooled.vectors.astype("<f4").tobytes()
        self._insert("speakers", (name, len(kept), _stored_seconds(pooled.seconds[0]), vector))

    def remove(self, name: str) -> None:
        self.recordings(name)
        for table in ("speakers", "recordings"):
            self._file.sql(f"DELETE FROM {table} WHERE name = ?", [name])

    @property
    def rule(self) -> Rule | None:
        rows = [] if self._is_format_1 else list(self._select("rule"))
        return Rule(**json.loads(rows[0][0])) if rows else None

    def save_rule(self, rule: Rule | None) -> None:
        self._file.sql("DELETE FROM rule")
        if rule:
            self._insert("rule", (json.dumps(asdict(rule), default=float),))


def _check_model(file: StoreFile, model: Model) -> None:
    if file.sql("SELECT embedding_id FROM model").fetchone() != (model.embedding_id,):
        raise WrongModelError(
            f"{file.path} was enrolled with another model than {model.folder}. Use that one, or enrol afresh."
        )


@contextmanager
def open_records(path: Path, model: Model | None = None, write: bool = False) -> Iterator[Records]:
    """Changes are committed together at the end, or not at all. Writing with a model creates the store if need be."""
    with transaction(path, write, create=write and model is not None) as file:
        if file.is_blank:
            if not (write and model):
                raise NotEnrolledError(f"nobody is enrolled in {path}. Use twinvox enroll.")
            file.create(model.embedding_id)
        file.check_format()
        if path.stat().st_size <= CHECKED_WHOLE_BYTES:
            Records(file).check_whole()
        if model:
            _check_model(file, model)
        if write:
            file.upgrade()
            if path.stat().st_mode & 0o077:
                path.chmod(0o600)
        yield Records(file)
