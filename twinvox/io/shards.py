"""Tables that jobs write in shards: KIND/SET/TABLE.scp over KIND/SET/TABLE.N.ark, and plain text tables beside them."""

import functools
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from operator import itemgetter
from pathlib import Path
from typing import IO

from twinvox.arrays import Array
from twinvox.io import ark
from twinvox.workflow.on_disk import sorted_on_disk
from twinvox.workflow.output import Output

Key = tuple[str, str]  # a set, and an id in it


class ShardWriter(ExitStack):
    def __init__(self, folder: Path, number: int) -> None:
        super().__init__()
        self._folder, self._number = folder, number
        self._arks, self._texts = dict[Key, ark.ArkWriter](), dict[Key, IO[str]]()
        for earlier in (*folder.glob(f"*/*.{number}.ark"), *folder.glob(f"*/.*.{number}")):
            earlier.unlink()  # of a broken run, whose shard of this number may have had other sets

    def __enter__(self) -> "ShardWriter":
        return self

    def line(self, key: Key, table: str, value: object) -> None:
        if (key[0], table) not in self._texts:
            (folder := self._folder / key[0]).mkdir(exist_ok=True)
            file = open(folder / f".{table}.{self._number}", "w", encoding="utf-8")  # noqa: SIM115
            self._texts[key[0], table] = self.enter_context(file)
        self._texts[key[0], table].write(f"{key[1]} {value}\n")

    def array(self, key: Key, table: str, value: Array, levels: ark.Levels | None = None) -> str:
        """Returns its place, so that other entries can be listed as ranges of it."""
        if (key[0], table) not in self._arks:
            (folder := self._folder / key[0]).mkdir(exist_ok=True)
            self._arks[key[0], table] = self.enter_context(ark.ArkWriter(folder / f"{table}.{self._number}.ark"))
        place = f"{key[0]}/{self._arks[key[0], table].write(key[1], value, levels)}"
        self.line(key, f"{table}.scp", place)
        return place


def _rows(path: Path) -> Iterator[tuple[str, str, str]]:
    with open(path, encoding="utf-8") as file:
        yield from (line.partition(" ") for line in file)


def merge(output: Output, shards: int) -> None:
    """Join the shards' tables in C order, with the archives' final paths."""
    tables = defaultdict(list)
    for file in list(output.work.glob("*/*")):
        name, _, number = file.name.removesuffix(".ark").rpartition(".")
        if number.isdigit() and int(number) > shards:  # from a broken run with more jobs
            file.unlink()
        elif name.startswith("."):
            tables[file.with_name(name[1:])].append(file)
    for table, files in tables.items():
        rows = sorted_on_disk((row for file in files for row in _rows(file)), key=itemgetter(0))
        folder = f"{output.folder}/" if table.suffix == ".scp" else ""
        with open(table, "w", encoding="utf-8", errors="surrogateescape") as merged:
            merged.writelines(f"{key} {folder}{rest}" for key, _, rest in rows)


def read_text_table(path: Path) -> dict[str, str]:
    lines = path.read_text(encoding="utf-8").split("\n") if path.exists() else []
    return {key: value for key, _, value in (line.partition(" ") for line in lines if line)}


class Table:
    """One table of an earlier stage, across its sets."""

    def __init__(self, folder: Path, table: str) -> None:
        self._folder, self._reader = str(folder), ark.Reader()
        self._reading = threading.Lock()  # the reader has one position in each archive
        self.index = functools.cache(
            lambda name: ark.own_scp(path) if (path := folder / name / f"{table}.scp").exists() else {}
        )

    def __contains__(self, key: Sequence[str]) -> bool:
        return key[1] in self.index(key[0])

    def __getitem__(self, key: Sequence[str]) -> Array:
        with self._reading:
            return self._reader.read(self.index(key[0])[key[1]], self._folder)
