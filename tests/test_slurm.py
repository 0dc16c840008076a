"""On a real one-node Slurm, which these tests start on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from helpers import ENVIRONMENT, ROOT, assert_close_scores, need, recipe, run, table, write

RUNNER = "utils/slurm.py --partition tests --account speech --time 10:00 --mem 900M"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def configuration(folder, host):
    return f"""ClusterName=tests
        SlurmctldHost={host}(127.0.0.1)
        SlurmctldPort={free_port()}
        SlurmdPort={free_port()}
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
        SlurmUser=root
        AuthInfo=socket={folder}/munge.socket
        StateSaveLocation={folder}/state
        SlurmdSpoolDir={folder}/spool
        SlurmctldPidFile={folder}/slurmctld.pid
        SlurmdPidFile={folder}/slurmd.pid
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        MpiDefault=none
        MailProg=/bin/true
        SelectType=select/cons_tres
        SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
        SlurmdParameters=config_overrides
        ReturnToService=2
        NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
        PartitionName=tests Nodes={host}""".split("\n")


@pytest.fixture
def slurm():
    """The environment that reaches it."""
    need(os.geteuid() == 0 and all(map(shutil.which, ("slurmctld", "slurmd", "munged"))), "root, Slurm and munge")
    with tempfile.TemporaryDirectory() as name:  # a socket's path must be short
        folder = write(Path(name), conf=configuration(name, socket.gethostname().split(".")[0]))
        environment = ENVIRONMENT | {"SLURM_CONF": f"{folder}/conf"}
        subprocess.run(["mungekey", "--keyfile", folder / "munge.key"], check=True)
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        daemons = [subprocess.Popen(["munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files])]
        try:
            wait_until((folder / "munge.socket").exists)
            daemons += [subprocess.Popen([daemon, "-D", "-c"], env=environment) for daemon in ("slurmctld", "slurmd")]
            wait_until(lambda: ask(environment, "sinfo", "-h", "-o", "%T") == ["idle"])
            yield environment
        finally:
            ask(environment, "scancel", "--partition", "tests")
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()


def ask(environment, *command):
    return subprocess.run(command, env=environment, capture_output=True, text=True).stdout.split()


def test_a_run_on_slurm_gives_the_local_scores_after_a_task_and_then_the_run_are_killed(
    slurm, finished, options, voices, tmp_path
):
    test, exp = shutil.copytree(voices / "test", tmp_path / "test"), tmp_path / "my exp"
    waiting, hold = tmp_path / "waiting", write(tmp_path / "flags", hold=[]) / "hold"
    holding = "echo $SLURM_ARRAY_JOB_ID $SLURM_ARRAY_TASK_ID >../waiting; sleep 300"
    slow = f'cd {hold.parent}; if [ "$SLURM_JOB_ID" -a -e hold ]; then {holding}; fi; cat {voices}/wav/v30-1.wav |'
    write(test, wav_scp=[" ".join(pair) for pair in (table(test / "wav.scp") | {"v30-1": slow}).items()])
    command = [*options, "--test", test, "--exp", exp, "--cmd", RUNNER, "--nj", 2, "--stop-stage", 9]

    def start_until_held():
        waiting.unlink(missing_ok=True)
        process = subprocess.Popen(
            [ROOT / "run.sh", *map(str, command)], env=slurm, stderr=subprocess.PIPE, text=True, start_new_session=True
        )
        wait_until(lambda: process.poll() is not None or (waiting.exists() and waiting.read_text()))
        return process, "_".join(waiting.read_text().split())

    process, task = start_until_held()
    assert ask(slurm, "squeue", "-h", "-j", task, "-o", "%P %a %l %m") == ["tests", "speech", "10:00", "900M"]
    ask(slurm, "scancel", task)
    assert "compute_mfcc" in process.communicate()[1]
    assert process.returncode == 2

    process, task = start_until_held()
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert ask(slurm, "squeue", "-h", "-o", "%i", "-j", task) == [task]
    hold.unlink()
    recipe(*command, env=slurm)
    assert ask(slurm, "squeue", "-h") == []
    assert_close_scores(finished, exp, 0.01)


def test_slurms_refusal_and_a_failing_task_are_shown(slurm, tmp_path):
    log = tmp_path / "new/JOB.log"
    assert "partition" in run("utils/slurm.py", "--partition", "none", "JOB=1:1", log, "true", env=slurm, status=2).said
    words = ["--partition", "tests", "--num-threads", 64, "JOB=1:2", log, "sh", "-c", "sleep 1; test JOB = 1"]
    personal = {"SQUEUE_STATES": "all", "SQUEUE_USERS": "nobody", "SBATCH_WAIT": "1"}
    assert "1 of 2 tasks" in run("utils/slurm.py", *words, env=slurm | personal, status=1).said
