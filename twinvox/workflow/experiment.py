"""An experiment's folder: its lock, and outputs that record what made them and appear whole or not at all."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from twinvox.errors import InputError
from twinvox.recipe.layout import RESERVED, STATE
from twinvox.workflow.digests import digest_of, file_digest
from twinvox.workflow.files import read_json, write_json

LOCK_DESCRIPTOR = 9  # run.sh holds the lock file open here, from its first step to its last
LOCK_PATIENCE_SECONDS = 3.0  # time for a killed run's jobs to notice and end


class Experiment:
    def __init__(self, folder: Path) -> None:
        self.folder, self.state = folder, folder / STATE
        self._digests: dict[str, str | None] = {}

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    def create(self) -> None:
        if not self.state.is_dir() and (taken := [name for name in RESERVED if os.path.lexists(self / name)]):
            raise InputError(
                f"{self / taken[0]} is not the recipe's, and a run would write there. Choose another --exp."
            )
        (self.state / "records").mkdir(parents=True, exist_ok=True)

    def lock(self) -> int:
        """The descriptor that holds the lock. The system frees it when the last process that inherited it ends."""
        self.create()
        descriptor = os.open(self.state / "lock", os.O_WRONLY | os.O_CREAT, 0o666)
        with suppress(OSError):
            if descriptor != LOCK_DESCRIPTOR and os.path.sameopenfile(descriptor, LOCK_DESCRIPTOR):
                os.close(descriptor)
                descriptor = LOCK_DESCRIPTOR
        deadline = time.monotonic() + LOCK_PATIENCE_SECONDS
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return descriptor
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise InputError(
                        f"another run is using {self.folder}. Wait for it, or choose another --exp."
                    ) from None
                time.sleep(0.1)

    def record_path(self, name: str) -> Path:
        return self.state / "records" / f"{name.replace('/', '+')}.json"

    def record(self, name: str) -> dict[str, Any]:
        return read_json(path) if (path := self.record_path(name)).is_file() else {}

    def outputs(self, prefix: str = "") -> list[str]:
        names = (path.stem.replace("+", "/") for path in (self.state / "records").glob("[!.]*.json"))
        return sorted(name for name in names if name.startswith(prefix))

    def is_whole(self, name: str) -> bool:
        record = self.record(name)
        try:
            return bool(record) and all((self / file).stat().st_size == size for file, size in record["files"].items())
        except FileNotFoundError:
            return False

    def digest(self, name: str) -> str | None:
        """Of an output, or of one file of stage 0. None if it is missing, or if a source of it has changed."""
        if name not in self._digests:
            if record := self.record(name):
                sources_hold = all(self.digest(source) == digest for source, digest in record["inputs"].items())
                self._digests[name] = record["key"] if sources_hold and self.is_whole(name) else None
            else:
                self._digests[name] = file_digest(self / name) if (self / name).is_file() else None
        return self._digests[name]

    def remove(self, name: str) -> None:
        """Only the files that the recipe wrote."""
        files = [self / file for file in self.record(name).get("files", ())]
        for file in files:
            file.unlink(missing_ok=True)
        for folder in sorted({p for file in files for p in file.parents if self.folder in p.parents}, reverse=True):
            with suppress(OSError):
                folder.rmdir()
        self.record_path(name).unlink(missing_ok=True)
        self._digests.clear()

    def withdraw_stale_results(self) -> None:
        """Results must never outlive what they came from. model/ stands alone, and stays until it is replaced."""
        for name in [*self.outputs("results"), *self.outputs("scores/")]:
            if not self.digest(name):
                self.remove(name)


class Output:
    """Built in `work`, then moved to `folder`. Work survives a kill, and is reused while its key stays the same."""

    def __init__(
        self, exp: Experiment, name: str, inputs: Iterable[str], settings: Mapping[str, object], source: str, place: str
    ) -> None:
        self.exp, self.name, self.folder = exp, name, exp / place
        digests = {name: exp.digest(name) for name in inputs}
        self._made_from = {"inputs": digests, "settings": settings, "source": source}
        self._key = digest_of(self._made_from)
        if missing := [name for name, digest in digests.items() if not digest]:
            raise InputError(f"{exp / missing[0]} is missing or out of date. Run ./run.sh --exp DIR, with no --stage.")
        self.scratch = exp.state / "work" / name.replace("/", "+")  # checkpoints and jobs' reports; never published
        self.work = self.scratch / "out"

    @property
    def is_current(self) -> bool:
        return self.exp.record(self.name).get("key") == self._key and self.exp.is_whole(self.name)

    def begin(self, afresh: bool) -> None:
        marker = self.scratch / f"key.{self._key}"
        if afresh or not marker.exists():
            shutil.rmtree(self.scratch, ignore_errors=True)
        self.work.mkdir(parents=True, exist_ok=True)
        marker.touch()

    def commit(self) -> None:
        (self.scratch / f"key.{self._key}").unlink()
        moves = {file: self.folder / file.relative_to(self.work) for file in self.work.rglob("[!.]*") if file.is_file()}
        files = {str(target.relative_to(self.exp.folder)): file.stat().st_size for file, target in moves.items()}
        ours = self.exp.record(self.name).get("files", {})
        if foreign := [file for file in files if file not in ours and os.path.lexists(self.exp / file)]:
            raise InputError(f"{self.exp / foreign[0]} is not the recipe's, and would be overwritten. Move it away.")
        self.exp.remove(self.name)
        # The record goes first: it claims the names, and counts for nothing until every file is in place.
        write_json(self.exp.record_path(self.name), self._made_from | {"key": self._key, "files": files})
        for file, target in moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
        shutil.rmtree(self.scratch)
