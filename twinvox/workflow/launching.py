"""The command line that starts jobs under any of Kaldi's runners.

They paste their arguments into a shell line, so every path in it has to be plain. queue.pl and slurm.pl also hand a job
no variable but PATH, so a launcher brings the others.
"""

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from twinvox.workflow.digests import digest_of
from twinvox.workflow.experiment import STATE, Experiment
from twinvox.workflow.files import write_text

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
JOB_VARIABLES = dict.fromkeys(THREAD_VARIABLES, "1") | {"TWINVOX_PYTHON": sys.executable}
LAUNCHER = f"{STATE}/bin/twinvox-job"  # path.sh knows this name


def runs_here(runner: str) -> bool:
    return shlex.split(runner)[0].endswith(("run.py", "run.pl"))


@contextmanager
def _plain_path(root: Path, folder: Path) -> Iterator[str]:
    """One that leads from `root` to `folder`."""
    links = root / "exp/.links"
    if re.fullmatch(r"[\w./+-]+", str(folder), re.ASCII) and "JOB" not in str(folder):
        yield str(folder)
    elif os.access(next(path for path in (links, links.parent, root) if path.exists()), os.W_OK):
        links.mkdir(parents=True, exist_ok=True)
        if not (link := links / digest_of(folder)[:16]).is_symlink():
            link.symlink_to(folder)
        yield str(link.relative_to(root))
    else:
        with tempfile.TemporaryDirectory() as elsewhere:
            (link := Path(elsewhere, "exp")).symlink_to(folder)
            yield str(link)


def _write_launcher(path: Path) -> None:
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in JOB_VARIABLES.items())
    text = f'#!/bin/sh\n{exports}exec "$@"\n'
    if not path.exists() or path.read_text(errors="surrogateescape") != text:
        path.parent.mkdir(exist_ok=True)
        write_text(path, text)
        path.chmod(0o755)


def job_environment(exp: Experiment) -> dict[str, str]:
    return os.environ | JOB_VARIABLES | {"TWINVOX_JOB_IDS": str(exp.state / "cluster_jobs")}


@dataclass(frozen=True)
class Batch:
    """Jobs that start together."""

    name: str
    plan: Path  # the file that lists each one's shards
    jobs: int
    threads: int  # of each

    def log(self, job: object) -> str:
        """Within the experiment."""
        return f"log/{self.name}.{job}.log"


@contextmanager
def launch(runner: str, script: Path, exp: Experiment, batch: Batch) -> Iterator[tuple[list[str], dict[str, str]]]:
    """The command and its environment. It has to start in the recipe's folder, where it finds path.sh and conf/."""
    root, environment = script.parents[1], job_environment(exp)
    _write_launcher(exp / LAUNCHER)
    with _plain_path(root, exp.folder) as reached:
        command = [
            *shlex.split(runner),
            *(["--num-threads", str(batch.threads)] if batch.threads > 1 else []),
            *(f"JOB=1:{batch.jobs}", f"{reached}/{batch.log('JOB')}"),
            *("sh", f"{reached}/{LAUNCHER}", str(script.relative_to(root))),
            *("--job", f"{reached}/{batch.plan.relative_to(exp.folder)}", "JOB"),
        ]
        environment["PATH"] = os.pathsep.join([*os.get_exec_path(), str((root / reached / LAUNCHER).parent)])
        yield command, environment
