"""Steps that share one Python, and jobs that are forked from another."""

import os
import sys

import pytest
from helpers import ENVIRONMENT, ROOT, need, run

from twinvox.workflow.fork_server import Command, ForkServer

JOB = """
import os, pathlib, signal, sys
print("on stdout", "sched" in sys.modules, flush=True)
match sys.argv[1]:
    case "fails":
        sys.exit("on stderr")
    case "is killed":
        os.kill(os.getpid(), signal.SIGKILL)
    case "kills the server":
        os.kill(os.getppid(), signal.SIGKILL)
"""


@pytest.fixture
def run_jobs(tmp_path):
    """Each does what its word says. Returns their logs, less the command."""
    need(sys.platform == "linux", "Linux")
    (script := tmp_path / "job.py").write_text(JOB)
    with open(os.devnull) as lock:
        server = ForkServer(ROOT, ENVIRONMENT, lock.fileno(), ["sched"])

    def run_all(*words):
        commands = [Command(script, [word], tmp_path / f"{word}.log") for word in words]
        server.run(commands, 2, lambda: None)
        return [command.log.read_text().splitlines()[1:] for command in commands]

    return run_all


def test_each_job_has_its_own_log_and_its_end_harms_no_other(run_jobs):
    assert run_jobs("is killed", "fails", "works") == [
        ["on stdout True", "# killed by signal 9"],
        ["on stdout True", "on stderr", "# ended with status 1"],
        ["on stdout True", "# ended with status 0"],
    ]
    assert run_jobs("works") == [["on stdout True", "# ended with status 0"]]
    assert run_jobs("kills the server") == [["on stdout True"]]


def test_steps_run_in_turn_with_the_same_options_until_one_fails(tmp_path):
    (tmp_path / "beside.py").write_text("NAME = 'step'")
    for number, status in enumerate((0, 3, 0)):
        (tmp_path / f"{number}.py").write_text(
            f"import sys, beside; print(beside.NAME, {number}, *sys.argv[1:]); sys.exit({status})"
        )
    said = run("utils/run_steps.py", *(tmp_path / f"{n}.py" for n in range(3)), "--", "--a", "--", status=3).stdout
    assert said.splitlines() == ["step 0 --a --", "step 1 --a --"]
