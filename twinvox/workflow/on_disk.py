"""A list, a dictionary and a sort for millions of items, which keep only a few megabytes in memory.

Each is a private SQLite database. It makes a file only once its cache overflows, and unlinks that at once.
"""

import errno
import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from itertools import chain, islice
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
SORTED_IN_MEMORY = 10_000


class _Database:
    def __init__(self, table: str) -> None:
        self._connection = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._connection.executescript(f"PRAGMA journal_mode = OFF; CREATE TABLE {table}; BEGIN")

    def __del__(self) -> None:
        self._connection.close()

    def __call__(self, statement: str, *values: object) -> sqlite3.Cursor:
        try:
            return self._connection.execute(statement, values)
        except sqlite3.OperationalError as error:
            message = f"no temporary file can hold the lists ({error}). Point TMPDIR at a folder with room."
            raise OSError(errno.ENOSPC, message) from None


def _encoded(key: str) -> bytes:
    """SQLite orders these as C does, and as Python orders the strings."""
    return key.encode(errors="surrogatepass")


class DiskList(Sequence[Item]):
    def __init__(self, items: Iterable[Item] = ()) -> None:
        self._sql, self._length = _Database("items (value)"), 0
        for item in items:
            self.append(item)

    def append(self, item: Item) -> None:
        self._sql("INSERT INTO items VALUES (?)", pickle.dumps(item))
        self._length += 1

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        row = range(1, self._length + 1)[index]
        return pickle.loads(self._sql("SELECT value FROM items WHERE rowid = ?", row).fetchone()[0])

    def __iter__(self) -> Iterator[Item]:
        for (value,) in self._sql("SELECT value FROM items ORDER BY rowid"):
            yield pickle.loads(value)


class DiskDict(MutableMapping[str, Item], Generic[Item]):
    """Its keys come in C order."""

    def __init__(self) -> None:
        self._sql = _Database("items (key PRIMARY KEY, value) WITHOUT ROWID")

    def __getitem__(self, key: str) -> Item:
        if row := self._sql("SELECT value FROM items WHERE key = ?", _encoded(key)).fetchone():
            return pickle.loads(row[0])
        raise KeyError(key)

    def __setitem__(self, key: str, value: Item) -> None:
        self._sql("INSERT OR REPLACE INTO items VALUES (?, ?)", _encoded(key), pickle.dumps(value))

    def __delitem__(self, key: str) -> None:
        if not self._sql("DELETE FROM items WHERE key = ?", _encoded(key)).rowcount:
            raise KeyError(key)

    def __len__(self) -> int:
        return self._sql("SELECT count(*) FROM items").fetchone()[0]

    def __bool__(self) -> bool:
        return bool(self._sql("SELECT 1 FROM items LIMIT 1").fetchone())

    def __iter__(self) -> Iterator[str]:
        for (key,) in self._sql("SELECT key FROM items ORDER BY key"):
            yield key.decode(errors="surrogatepass")

    def pairs(self) -> Iterator[tuple[str, Item]]:
        """As `items`, with no look-up for each."""
        for key, value in self._sql("SELECT key, value FROM items ORDER BY key"):
            yield key.decode(errors="surrogatepass"), pickle.loads(value)


def sorted_on_disk(items: Iterable[Item], key: Callable[[Item], str]) -> Iterator[Item]:
    """Stable."""
    first = list(islice(rest := iter(items), SORTED_IN_MEMORY))
    if len(first) < SORTED_IN_MEMORY:
        yield from sorted(first, key=key)
        return
    sql = _Database("items (key, value)")
    for item in chain(first, rest):
        sql("INSERT INTO items VALUES (?, ?)", _encoded(key(item)), pickle.dumps(item))
    for (value,) in sql("SELECT value FROM items ORDER BY key, rowid"):
        yield pickle.loads(value)
