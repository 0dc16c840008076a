"""Jobs on this machine are forked from one idle Python. A fresh one would take a second to load numba, every time."""

import atexit
import gc
import importlib
import multiprocessing
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from twinvox.arrays import load_compiler
from twinvox.workflow.processes import ending, stop_children
from twinvox.workflow.scripts import run_script

POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Command:
    script: Path
    words: list[str]
    log: Path

    def run(self) -> None:
        with open(self.log, "w") as log:
            print(f"# {shlex.join([str(self.script), *self.words])}", file=log, flush=True)
        with open(self.log, "a") as log:
            os.dup2(log.fileno(), sys.stdout.fileno())
            os.dup2(log.fileno(), sys.stderr.fileno())
        run_script(self.script, self.words)


def _run_all(commands: Sequence[Command], at_once: int, client: Connection) -> None:
    waiting, running = list(commands), dict[object, tuple[BaseProcess, Command]]()
    while waiting or running:
        while waiting and len(running) < at_once:
            (job := multiprocessing.get_context("fork").Process(target=waiting[0].run)).start()
            running[job.sentinel] = job, waiting.pop(0)
        for ready in wait([client, *(job.sentinel for job, _ in running.values())]):
            if ready is client:  # it says nothing while jobs run, so it has died
                raise EOFError
            ended, command = running.pop(ready)
            ended.join()
            with open(command.log, "a") as log:
                print(f"# {ending(ended.exitcode or 0)}", file=log)


def serve(descriptor: str, *modules: str) -> None:
    """The server's whole life, which ends with its client's."""
    for module in modules:
        importlib.import_module(module)
    load_compiler()
    gc.freeze()  # or each job would scan all these objects, and so copy their pages
    client = Connection(int(descriptor))
    try:
        while True:
            commands, at_once = client.recv()
            _run_all(commands, at_once, client)
            client.send(None)
    finally:
        stop_children()


class ForkServer:
    def __init__(self, folder: Path, environment: Mapping[str, str], lock: int, modules: Sequence[str]) -> None:
        """The jobs start in `folder`, hold `lock`, and find `modules` imported."""
        self._line, theirs = multiprocessing.Pipe()
        program = f"import sys, {__name__} as server; server.serve(*sys.argv[1:])"
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", program, str(theirs.fileno()), *modules],
                cwd=folder,
                env=environment,
                pass_fds=[lock, theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
            )
        atexit.register(self._end)

    def _end(self) -> None:
        with self._process:
            self._process.kill()

    def run(self, commands: Sequence[Command], at_once: int, meanwhile: Callable[[], object]) -> str:
        """Returns once all have ended. If the server has died, its last words."""
        try:
            self._line.send((commands, at_once))
            while not self._line.poll(POLL_SECONDS) and self._process.poll() is None:
                meanwhile()
            if self._process.poll() is None:
                self._line.recv()
                return ""
        except (EOFError, ConnectionError):
            pass
        except BaseException:
            stop_children()
            raise
        return self._process.communicate()[1].decode(errors="replace")
