"""An experiment's folder: its lock, and the record of what made each output in it."""

import fcntl
import os
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from twinvox.errors import InputError
from twinvox.workflow.digests import file_digest
from twinvox.workflow.files import read_json

STATE = ".twinvox"  # records, unfinished work, the lock, and how the experiment was started
HOME = "\0"  # stands for the experiment's folder in a stored path; no real path holds it
LOCK_DESCRIPTOR = 9  # run.sh holds the lock file open here, from its first step to its last
LOCK_PATIENCE_SECONDS = 3.0  # time for a killed run's jobs to notice and end


class Experiment:
    def __init__(self, folder: Path) -> None:
        self.folder, self.state = folder, folder / STATE
        self._home = str(folder)
        self._digests: dict[str, str | None] = {}

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    def portable(self, path: str) -> str:
        """The path in a form that still holds once the experiment has been moved."""
        inside = path.startswith(self._home) and path[len(self._home) :][:1] in ("", "/")
        return HOME + path.removeprefix(self._home) if inside else path

    def located(self, portable: str) -> str:
        return portable.replace(HOME, self._home)

    def create(self, reserved: Iterable[str]) -> None:
        """`reserved` are the names in the folder that a run may write."""
        nearest = next(path for path in (self.state, *self.state.parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"--exp {self.folder}: {nearest} is a file. Choose another --exp.")
        if not all(os.access(path, os.W_OK | os.X_OK) for path in (nearest, self.folder) if path.exists()):
            raise InputError(
                f"--exp {self.folder} is read-only, or lies in a folder that is, and a run writes there. "
                "Choose another --exp, or copy the experiment to one."
            )
        if not self.state.is_dir() and (taken := [name for name in reserved if os.path.lexists(self / name)]):
            raise InputError(
                f"{self / taken[0]} is not the recipe's, and a run would write there. Choose another --exp."
            )
        (self.state / "records").mkdir(parents=True, exist_ok=True)

    def lock(self) -> int:
        """The descriptor that holds the lock. The system frees it when the last process that inherited it ends."""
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

    def require(self, name: str) -> str:
        """Its digest."""
        if not (digest := self.digest(name)):
            raise InputError(f"{self / name} is missing or out of date. Run ./run.sh --exp DIR, with no --stage.")
        return digest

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

    def keep_only(self, prefix: str, wanted: Collection[str]) -> None:
        """Remove the other outputs whose names start with `prefix`."""
        for name in self.outputs(prefix):
            if name not in wanted:
                self.remove(name)

    def withdraw_stale(self, prefix: str) -> None:
        for name in self.outputs(prefix):
            if not self.digest(name):
                self.remove(name)
