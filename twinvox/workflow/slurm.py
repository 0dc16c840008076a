"""Slurm's job ids, recorded so that a resumed run can cancel what a killed one left behind."""

import os
import subprocess
import time
from pathlib import Path

from twinvox.errors import InputError

JOB_NAME = "twinvox"
CANCEL_PATIENCE_SECONDS = 120
# The other SBATCH_ variables are a site's defaults, such as its account, and are meant to count.
PERSONAL_VARIABLES = ("SQUEUE_", "SCANCEL_", "SINFO_", "SBATCH_WAIT", "SBATCH_ERROR")


def ask(command: list[str], script: str = "") -> subprocess.CompletedProcess[str]:
    """Without the user's own filters and formats, which would hide a job, or make it seem to run for ever."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(PERSONAL_VARIABLES)}
    return subprocess.run(command, input=script, env=environment, capture_output=True, text=True)


def is_queued(job_id: str) -> bool:
    """Also True if the controller did not answer: only its word counts as the job's end."""
    result = ask(["squeue", "--all", "-h", "-o", "%i", "-n", JOB_NAME, "-j", job_id])
    return bool(result.stdout.strip()) if result.returncode == 0 else "Invalid job id" not in result.stderr


def cancel(job_id: str) -> None:
    ask(["scancel", "--name", JOB_NAME, job_id])


def cancel_recorded(record: Path) -> None:
    if not record.exists():
        return
    deadline = time.monotonic() + CANCEL_PATIENCE_SECONDS
    for job_id in record.read_text().split():
        cancel(job_id)
        while is_queued(job_id):
            if time.monotonic() > deadline:
                raise InputError(
                    f"Slurm job {job_id}, from an earlier run, will not end. Once it has, delete {record}."
                )
            time.sleep(0.5)
    record.unlink(missing_ok=True)
