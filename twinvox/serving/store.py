"""Enrolled speakers, in one SQLite file that only its owner can read. It holds embeddings, never audio."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.transforms import length_norm
from twinvox.errors import InputError
from twinvox.io.text import normal_id
from twinvox.serving.model import Embedding, Model, stack
from twinvox.systems.best.scoring import pool

FORMAT_VERSION = 1
APPLICATION_ID = 0x54565831  # "TVX1"
LOCK_PATIENCE_SECONDS = 60
SAME_RECORDING_COSINE = 0.98  # a copy in another format is this near; two recordings of one speaker are not
SAME_RECORDING_SLACK = 0.1  # of its seconds of speech
NAME_CHARACTERS = 200
SCHEMA = (
    "CREATE TABLE model (embedding_id TEXT NOT NULL)",
    # The pooled vector is kept apart from the far larger supervectors, so that identify can scan all speakers quickly.
    "CREATE TABLE speakers (name TEXT PRIMARY KEY, recordings INTEGER NOT NULL, seconds REAL, vector BLOB NOT NULL)",
    "CREATE TABLE recordings (name TEXT NOT NULL, seconds REAL, vector BLOB NOT NULL, supervector BLOB)",
    "CREATE INDEX recordings_by_name ON recordings (name)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def checked_name(name: str) -> str:
    name = normal_id(name.strip())
    if not 0 < len(name) <= NAME_CHARACTERS or not name.isprintable():
        raise InputError(f"a speaker's name must be 1 to {NAME_CHARACTERS} printable characters.")
    return name


def _same_recording(old: Embedding, new: Embedding, centre: Array) -> bool:
    differ_in_length = abs(old.seconds - new.seconds) > SAME_RECORDING_SLACK * old.seconds  # False if unknown
    cosine = length_norm(old.vector - centre) @ length_norm(new.vector - centre)
    return bool(cosine >= SAME_RECORDING_COSINE and not differ_in_length)


class Store:
    """One transaction; `open_store` gives it."""

    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self._path, self._sql = path, database.execute

    def speakers(self) -> list[tuple[str, int, float | None]]:
        """Each name, with its recordings and seconds of speech."""
        return self._sql("SELECT name, recordings, seconds FROM speakers ORDER BY name").fetchall()

    def pooled_vectors(self) -> tuple[Sequence[str], Array]:
        if not (rows := self._sql("SELECT name, vector FROM speakers").fetchall()):
            raise InputError(f"nobody is enrolled in {self._path}. Use twinvox enroll.")
        names, vectors = zip(*rows, strict=True)
        return names, np.frombuffer(b"".join(vectors), "<f4").reshape(len(names), -1)

    def _recordings(self, name: str) -> list[Embedding]:
        rows = self._sql("SELECT vector, seconds, supervector FROM recordings WHERE name = ? ORDER BY rowid", [name])
        return [
            Embedding(
                np.frombuffer(vector, "<f4"), seconds or np.nan, np.frombuffer(levels, np.int8) if levels else None
            )
            for vector, seconds, levels in rows
        ]

    def recordings(self, name: str) -> list[Embedding]:
        if not (found := self._recordings(checked_name(name))):
            raise InputError(f"'{name}' is not enrolled in {self._path}. twinvox list shows who is.")
        return found

    def enroll(self, name: str, embeddings: Sequence[Embedding], model: Model) -> int:
        """Returns how many were new."""
        name = checked_name(name)
        kept, centre = self._recordings(name), model.backend["mean"]
        before = len(kept)
        for new in embeddings:
            if not any(_same_recording(old, new, centre) for old in kept):
                levels = None if new.supervector is None else new.supervector.tobytes()
                row = name, new.seconds, new.vector.astype("<f4").tobytes(), levels
                self._sql("INSERT INTO recordings VALUES (?, ?, ?, ?)", row)
                kept.append(new)
        pooled = pool(stack([Embedding(e.vector, e.seconds) for e in kept], np.zeros(len(kept), int)))
        summary = name, len(kept), pooled.seconds[0], pooled.vectors.astype("<f4").tobytes()
        self._sql("INSERT OR REPLACE INTO speakers VALUES (?, ?, ?, ?)", summary)
        return len(kept) - before

    def remove(self, name: str) -> None:
        self.recordings(name)
        self._sql("DELETE FROM recordings WHERE name = ?", [checked_name(name)])
        self._sql("DELETE FROM speakers WHERE name = ?", [checked_name(name)])


def _check_format(path: Path, database: sqlite3.Connection, model: Model | None, create: bool) -> None:
    (kind,), (version,) = (database.execute(f"PRAGMA {name}").fetchone() for name in ("application_id", "user_version"))
    if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
        if not (create and model):
            raise InputError(f"nobody is enrolled in {path}. Use twinvox enroll.")
        for statement in SCHEMA:
            database.execute(statement)
        database.execute("INSERT INTO model VALUES (?)", [model.description["embedding_id"]])
    elif kind != APPLICATION_ID:
        raise InputError(f"{path} is some other program's database. Name another --store.")
    elif version > FORMAT_VERSION:
        raise InputError(f"{path} is in format {version}, newer than this twinvox. Upgrade.")
    if model and database.execute("SELECT embedding_id FROM model").fetchone() != (model.description["embedding_id"],):
        raise InputError(f"{path} was enrolled with another model than {model.folder}. Use that one, or enrol afresh.")


@contextmanager
def open_store(path: Path, model: Model | None = None, write: bool = False) -> Iterator[Store]:
    """Changes are committed together at the end, or not at all. Writing with a model creates the store if need be."""
    if write and model and not path.exists():
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    if not path.is_file():
        raise InputError(f"there is no store {path}. twinvox enroll creates one.")
    try:
        with closing(sqlite3.connect(path.absolute(), LOCK_PATIENCE_SECONDS, isolation_level=None)) as database:
            database.execute("PRAGMA secure_delete = ON")  # deleted rows are overwritten, not just unlinked
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            _check_format(path, database, model, write)
            if write and path.stat().st_mode & 0o077:
                path.chmod(0o600)
            yield Store(path, database)
            database.execute("COMMIT")
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: {error}. Check that it is a twinvox store, and that it can be written.") from None
