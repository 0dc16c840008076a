"""Start a batch of jobs and wait for it: through a Kaldi-style runner, or as forks where that is our own local one."""

import functools
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from twinvox.workflow.experiment import Experiment
from twinvox.workflow.fork_server import POLL_SECONDS, Command, ForkServer
from twinvox.workflow.launching import Batch, job_environment, launch, runs_here
from twinvox.workflow.processes import stop_children, usable_cores

OWN_RUNNER = "utils/run.py"


@dataclass(frozen=True)
class Outcome:
    said: str  # by the runner, and not by a job
    files_may_lag: bool = False  # all went well, but on other machines


@dataclass(frozen=True)
class Runner(ABC):
    script: Path
    exp: Experiment
    lock: int  # the descriptor that holds the experiment's lock

    def get_ready(self) -> None:  # noqa: B027 - most need nothing
        """Do in the background whatever the first jobs would wait for."""

    @abstractmethod
    def run(self, batch: Batch, meanwhile: Callable[[], object]) -> Outcome:
        """Calls `meanwhile` now and then, until every job has ended."""


@dataclass(frozen=True)
class KaldiRunner(Runner):
    """`$cmd JOB=1:N log/name.JOB.log command ...`"""

    cmd: str

    def run(self, batch: Batch, meanwhile: Callable[[], object]) -> Outcome:
        with launch(self.cmd, self.script, self.exp, batch) as (command, environment):
            process = subprocess.Popen(
                command,
                cwd=self.script.parents[1],
                env=environment,
                pass_fds=[self.lock],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            try:
                said = _output_of(process, meanwhile)
            finally:
                stop_children()
        return Outcome(said, files_may_lag=process.returncode == 0 and not runs_here(self.cmd))


def _output_of(process: subprocess.Popen[bytes], meanwhile: Callable[[], object]) -> str:
    while True:
        try:
            return process.communicate(timeout=POLL_SECONDS)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            meanwhile()


@functools.cache  # it serves all the steps of a run
def _shared_server(root: Path, folder: Path, lock: int, libraries: tuple[str, ...]) -> ForkServer:
    return ForkServer(root, job_environment(Experiment(folder)), lock, libraries)


@dataclass(frozen=True)
class Forks(Runner):
    """What utils/run.py does, with no Python to start."""

    libraries: Sequence[str]

    def _server(self) -> ForkServer:
        return _shared_server(self.script.parents[1], self.exp.folder, self.lock, tuple(self.libraries))

    def get_ready(self) -> None:
        self._server()

    def run(self, batch: Batch, meanwhile: Callable[[], object]) -> Outcome:
        commands = [
            Command(self.script, ["--job", str(batch.plan), str(job)], self.exp / batch.log(job))
            for job in range(1, batch.jobs + 1)
        ]
        return Outcome(self._server().run(commands, usable_cores() // batch.threads, meanwhile))


def runner_for(cmd: str, script: Path, exp: Experiment, lock: int, libraries: Sequence[str] = ()) -> Runner:
    """`libraries` are the modules that every job imports. On macOS, the system's own are not safe after a fork."""
    if cmd == OWN_RUNNER and sys.platform == "linux":
        return Forks(script, exp, lock, libraries)
    return KaldiRunner(script, exp, lock, cmd)
