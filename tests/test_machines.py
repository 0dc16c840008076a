"""Installs that cannot be written to, odd environments, and jobs that run elsewhere."""

import os
import shutil
import stat
import sys
import threading
import tomllib

import pytest
from helpers import ENVIRONMENT, ROOT, need, run, write, write_vectors
from packaging.requirements import Requirement

from twinvox.workflow import late_files
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.jobs import Task, run_tasks
from twinvox.workflow.output import Output
from twinvox.workflow.runners import runner_for

BASH = shutil.which("bash")
# As Kaldi's queue.pl and slurm.pl: the job gets PATH alone, sources path.sh, and has its arguments pasted into a line.
CLUSTER = """#!/bin/sh
log=$2; shift 2
env -i PATH="$PATH" bash -c "$(echo ". ./path.sh; $* >$log 2>&1" | sed s/JOB/1/g)" || exit
"""
STEP = '''#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"
"""
import os, pathlib, sys
from twinvox.workflow.jobs import run_job

def work(job):
    (job.scratch / "made").touch()
    return sys.executable, os.environ.get("OPENBLAS_NUM_THREADS")

run_job(work, pathlib.Path(sys.argv[2]), int(sys.argv[3]))
'''
LOOP = """from twinvox.arrays import compiled
@compiled
def twice(number):
    return 2 * number
print(twice(1))"""


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.fixture
def on_cluster(checkout, tmp_path):
    """Runs one job, and then the given shell lines. Returns the job's result, and the folder that it wrote to."""

    def run_one(afterwards=""):
        (exp := Experiment(tmp_path / "my exp")).create([])
        (output := Output(exp, "probe", [], {}, 1, "probe")).begin(afresh=True)
        program(checkout / "cluster.pl", CLUSTER + f"cd '{output.scratch}'; {afterwards}")
        script = program(checkout / "steps/probe.py", STEP)
        with open(os.devnull) as lock:
            runner = runner_for("./cluster.pl", script, exp, lock.fileno())
            found = run_tasks([Task(output, [(1, None)])], "probe", runner, exp, 1, 1)
        return found[0][0], output.scratch

    return run_one


def test_a_job_that_is_handed_only_the_path_has_our_python_and_one_thread(on_cluster, checkout):
    assert on_cluster()[0] == [sys.executable, "1"]
    assert not (checkout / ".venv").exists()


@pytest.mark.parametrize("late", ["*.done", "made"])
def test_a_result_that_the_file_system_shows_late_is_waited_for(on_cluster, late):
    _, folder = on_cluster(f"name=$(echo {late}); mv $name ../; (sleep 0.7; mv ../$name .) >/dev/null 2>&1 &")
    assert (folder / "made").exists()


def test_the_wait_for_a_file_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(late_files, "PATIENCE_SECONDS", 0.1)
    (waiting := threading.Thread(target=late_files.wait_for, args=([tmp_path / "a/never"],), daemon=True)).start()
    waiting.join(60)
    assert not waiting.is_alive()


@pytest.fixture
def obeying_modes():
    """The words before a command that bind even root by a file's mode."""
    return [need(shutil.which("setpriv"), "setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def make_read_only(folder):
    for path in (folder, *folder.rglob("*")):
        path.chmod(path.stat().st_mode & ~(stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))


def test_a_read_only_install_runs_with_no_home_and_with_a_cdpath(checkout, tmp_path, obeying_modes):
    work = write(tmp_path / "work", trials=["a b target", "a c nontarget"])
    write_vectors(work / "data", {"a": [1, 0], "b": [1, 0.1], "c": [0, 1]}, "sst")
    (work / "recipe").symlink_to(checkout)
    (tmp_path / "decoy/recipe").mkdir(parents=True)
    write(checkout, **{"loop.py": LOOP.splitlines()})
    make_read_only(checkout)
    odd = {name: value for name, value in ENVIRONMENT.items() if not name.startswith(("XDG_", "PYTHONPATH"))}
    odd |= {"HOME": str(checkout / "nowhere"), "CDPATH": str(tmp_path / "decoy"), "TMPDIR": str(tmp_path)}

    def call(*words, **more):
        return run(shutil.which("env"), *obeying_modes, *words, cwd=work, env=odd, **more).said

    command = ["recipe/run.sh", "--vectors", "vectors.npz", "--enroll", "data", "--test", "data", "--trials", "trials"]
    assert "is read-only" in call(*command, "--exp", checkout / "exp", status=2)
    assert "Matplotlib" not in call(*command)
    assert len(list(work.glob("exp/*/report.html"))) == 1
    assert call(sys.executable, checkout / "loop.py") == "2\n"


def python_found_among(*folders):
    script = ". ./path.sh; PATH=$1; twinvox_find_python"
    path = os.pathsep.join([*map(str, folders)])
    return run(BASH, "-c", script, "-", path).stdout.strip()


def test_a_supported_python_is_found_behind_an_old_one(tmp_path):
    program(tmp_path / "system/python3", "#!/bin/sh\nexit 1\n")
    (tmp_path / "system/tr").symlink_to(shutil.which("tr"))
    assert python_found_among(tmp_path / "system") == ""
    newer = program(tmp_path / "my tools/python3.13", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    assert python_found_among(tmp_path / "system", newer.parent) == str(newer)


def test_a_python_that_is_not_there_is_named(tmp_path):
    said = run("run.sh", env=ENVIRONMENT | {"TWINVOX_PYTHON": str(tmp_path / "gone")}, status=1).said
    assert "there is no Python" in said


def test_the_library_declares_ranges_and_the_lock_lies_in_them():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    locked = {own.name: own for own in map(Requirement, (ROOT / "requirements.lock").read_text().splitlines())}
    for wanted in map(Requirement, project["dependencies"] + project["optional-dependencies"]["neural"]):
        (pin,) = locked[wanted.name.replace("_", "-")].specifier
        assert "==" not in str(wanted)
        assert pin.version in wanted.specifier


def test_a_progress_bar_starts_no_process_where_python_spawns_as_on_macos():
    program = """
import multiprocessing, psutil, twinvox.progress
multiprocessing.set_start_method("spawn")
with twinvox.progress.progress_bar("work", 1):
    print("children:", psutil.Process().children())
"""
    assert "children: []" in run(sys.executable, "-c", program).said
