"""Kaldi's scp files name their archives by absolute path, so they must follow an experiment that is moved or copied."""

from pathlib import Path

from twinvox.workflow.experiment import Experiment
from twinvox.workflow.files import write_json, write_text


def _repoint(scp: Path, old_home: str, new_home: Path) -> None:
    lines = scp.read_text(encoding="utf-8", errors="surrogateescape").split("\n")
    write_text(scp, "\n".join(_repointed(line, old_home, new_home) for line in lines))


def _repointed(line: str, old_home: str, new_home: Path) -> str:
    key, _, place = line.partition(" ")
    return f"{key} {new_home}{place.removeprefix(old_home)}" if place.startswith(f"{old_home}/") else line


def follow_move(exp: Experiment) -> None:
    """Point every scp file into the folder where the experiment now is. No output's key changes."""
    for name in exp.outputs():
        record = exp.record(name)
        old_home = record.get("home", str(exp.folder))
        if old_home == str(exp.folder) or not exp.is_whole(name):
            continue
        for file in record["files"]:
            if file.endswith(".scp"):
                _repoint(exp / file, old_home, exp.folder)
                record["files"][file] = (exp / file).stat().st_size
        write_json(exp.record_path(name), record | {"home": exp.folder})
