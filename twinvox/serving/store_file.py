"""The store's SQLite file: its format, its one transaction, and the signs that it is damaged."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from twinvox.errors import DamagedError, InputError

FORMAT_VERSION = 2
APPLICATION_ID = 0x54565831  # "TVX1"
LOCK_PATIENCE_SECONDS = 60
FORMAT_1 = (
    "CREATE TABLE model (embedding_id TEXT NOT NULL)",
    # The pooled vector is kept apart from the far larger supervectors, so that identify can scan all speakers quickly.
    "CREATE TABLE speakers (name TEXT PRIMARY KEY, recordings INTEGER NOT NULL, seconds REAL, vector BLOB NOT NULL)",
    "CREATE TABLE recordings (name TEXT NOT NULL, seconds REAL, vector BLOB NOT NULL, supervector BLOB)",
    "CREATE INDEX recordings_by_name ON recordings (name)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    "PRAGMA user_version = 1",
)
TO_FORMAT_2 = (  # rows that were written before have no checksum
    "ALTER TABLE speakers ADD COLUMN checksum BLOB",
    "ALTER TABLE recordings ADD COLUMN fingerprints BLOB",
    "ALTER TABLE recordings ADD COLUMN checksum BLOB",
    "CREATE TABLE rule (rule TEXT NOT NULL, checksum BLOB)",
    "PRAGMA user_version = 2",
)


class BusyError(InputError):
    code = "busy"


class StoreFile:
    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self.path, self.sql = path, database.execute

    def _pragma(self, name: str) -> Any:
        return self.sql(f"PRAGMA {name}").fetchone()[0]

    @property
    def version(self) -> int:
        return self._pragma("user_version")

    @property
    def is_blank(self) -> bool:
        return not self.sql("SELECT 1 FROM sqlite_master").fetchone()

    def create(self, embedding_id: str) -> None:
        for statement in FORMAT_1:
            self.sql(statement)
        self.sql("INSERT INTO model VALUES (?)", [embedding_id])

    def upgrade(self) -> None:
        for statement in TO_FORMAT_2 if self.version == 1 else ():
            self.sql(statement)

    def check_format(self) -> None:
        """SQLite itself notices a lost page, but reads the lost part of one as zeros."""
        if self._pragma("application_id") != APPLICATION_ID:
            raise InputError(f"{self.path} is some other program's database. Name another --store.")
        if self.version > FORMAT_VERSION:
            raise InputError(f"{self.path} is in format {self.version}, newer than this twinvox. Upgrade.")
        if self.path.stat().st_size % self._pragma("page_size"):
            raise DamagedError(self.path, "is cut short")

    def check_pages(self) -> None:
        """Reads the whole file."""
        if self._pragma("quick_check(1)") != "ok":
            raise DamagedError(self.path, "is damaged")


@contextmanager
def transaction(path: Path, write: bool, create: bool) -> Iterator[StoreFile]:
    """Changes are committed together at the end, or not at all."""
    if create:
        with suppress(FileExistsError):  # closing a file that another thread has open would drop that thread's locks
            os.close(os.open(path.resolve(), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    if not path.is_file():
        raise InputError(f"there is no store {path}. twinvox enroll creates one.")
    try:
        with closing(sqlite3.connect(path.absolute(), timeout=LOCK_PATIENCE_SECONDS, isolation_level=None)) as database:
            database.execute("PRAGMA secure_delete = ON")  # deleted rows are overwritten, not just unlinked
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield StoreFile(path, database)
            database.execute("COMMIT")
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_CORRUPT"):
            raise DamagedError(path, "is damaged or cut short") from None
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
            raise BusyError(
                f"another program has kept {path} locked for {LOCK_PATIENCE_SECONDS:g} s, so nothing was done. "
                "Try again once it has finished."
            ) from None
        raise InputError(f"{path}: {error}. Check that it is a twinvox store, and that it can be written.") from None
