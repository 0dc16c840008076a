"""An output of a step. It records what made it, and appears whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Mapping

from twinvox.errors import InputError
from twinvox.workflow.digests import digest_of
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.files import write_json


class Output:
    """Built in `work`, then moved to `folder`. Work survives a kill, and is reused while its key stays the same.

    The key is made of the inputs' digests, the settings and the step's version, and of nothing else.
    """

    def __init__(
        self,
        exp: Experiment,
        name: str,
        inputs: Iterable[str],
        settings: Mapping[str, object],
        version: int,
        place: str,
    ) -> None:
        self.exp, self.name, self.folder = exp, name, exp / place
        digests = {name: exp.require(name) for name in inputs}
        self._made_from = {"inputs": digests, "settings": settings, "version": version}
        self._key = digest_of(self._made_from)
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
        record = self._made_from | {"key": self._key, "files": files, "home": self.exp.folder}
        # The record goes first: it claims the names, and counts for nothing until every file is in place.
        write_json(self.exp.record_path(self.name), record)
        for file, target in moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
        shutil.rmtree(self.scratch)
