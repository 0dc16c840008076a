#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Run an array of jobs on Slurm, and wait for them.
"""

import argparse
import os
import re
import shlex
import sys
import time
from pathlib import Path

from twinvox.errors import InputError, purpose, run_command
from twinvox.workflow import slurm
from twinvox.workflow.late_files import wait_for
from twinvox.workflow.processes import end_with_parent
from twinvox.workflow.runner_options import JobArray, parse_runner

PASSED_ON = ("partition", "account", "time", "mem")
SUCCESS = "# ended with status 0"
ENDED = re.compile(r"# ended with status \d|\*\*\* JOB \d+ ON \S+ CANCELLED")
LONGEST_POLL_SECONDS = 15


def slurm_says(command: list[str], script: str = "") -> str:
    result = slurm.ask(command, script)
    if result.returncode:
        raise InputError(f"{command[0]} refused: {' '.join(result.stderr.split())}")
    return result.stdout


def submit(options: argparse.Namespace, array: JobArray) -> str:
    partition = ["-p", options.partition] if options.partition else []
    most_cpus = max(map(int, slurm_says(["sinfo", "-h", "-N", "-o", "%c", *partition]).split()), default=1)
    command = ["sbatch", "--parsable", f"--job-name={slurm.JOB_NAME}", "--export=ALL", "--open-mode=append"]
    command += [f"--array={array.numbers[0]}-{array.numbers[-1]}", f"--output={array.for_job('%a')[0]}"]
    command += [f"--cpus-per-task={min(options.num_threads, most_cpus)}"]  # a larger request would wait for ever
    command += [f"--{name}={value}" for name in PASSED_ON if (value := getattr(options, name))]
    line = shlex.join(array.command).replace("JOB", "${SLURM_ARRAY_TASK_ID}")
    return slurm_says(command, f'#!/bin/sh\n{line}\necho "# ended with status $?"\n').strip().split(";")[0]


def text_of(log: Path) -> str:
    return log.read_text(errors="replace") if log.exists() else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=purpose(__doc__))
    for name in PASSED_ON:
        parser.add_argument(f"--{name}", help=f"as sbatch's --{name}")
    options, array = parse_runner(parser)
    end_with_parent()
    logs = [Path(array.for_job(number)[0]) for number in array.numbers]
    for log in logs:  # Slurm fails without a word if the folder is missing
        log.parent.mkdir(parents=True, exist_ok=True)
        log.unlink(missing_ok=True)

    job_id, started = submit(options, array), time.monotonic()
    record = Path(name) if (name := os.environ.get("TWINVOX_JOB_IDS", "")) else None
    try:
        if record:
            record.write_text(job_id)
        while slurm.is_queued(job_id):  # sbatch --wait polls too slowly for short EM iterations
            time.sleep(min(0.3 + (time.monotonic() - started) / 30, LONGEST_POLL_SECONDS))
    except BaseException:
        slurm.cancel(job_id)
        raise
    if record:
        record.unlink(missing_ok=True)

    wait_for(logs, lambda log: bool(ENDED.search(text_of(log))))
    failures = sum(SUCCESS not in text_of(log) for log in logs)  # a task that never ran leaves no status at all
    if failures:
        print(f"{failures} of {len(logs)} tasks of Slurm job {job_id} failed or never ran", file=sys.stderr)
    return int(failures > 0)


if __name__ == "__main__":
    run_command(main)
