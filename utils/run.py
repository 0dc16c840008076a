#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Run an array of jobs on this machine, no more at once than its cores allow.
"""

import argparse
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from twinvox.errors import purpose, run_command
from twinvox.workflow.processes import end_with_parent, ending, stop_children, usable_cores
from twinvox.workflow.runner_options import parse_runner


def main() -> int:
    options, array = parse_runner(argparse.ArgumentParser(description=purpose(__doc__)))
    end_with_parent()

    def failed(number: int) -> bool:
        log, command = array.for_job(number)
        Path(log).parent.mkdir(parents=True, exist_ok=True)
        with open(log, "w", buffering=1) as file:
            print(f"# {shlex.join(command)}", file=file)
            # Descriptors stay open, so that the jobs hold the experiment's lock for as long as they live.
            status = subprocess.run(command, stdout=file, stderr=file, close_fds=False).returncode
            print(f"# {ending(status)}", file=file)
        return status != 0

    pool = ThreadPoolExecutor(max(1, usable_cores() // options.num_threads))
    try:
        failures = sum(pool.map(failed, array.numbers))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        stop_children()
    if failures:
        print(f"{failures} of {len(array.numbers)} jobs failed", file=sys.stderr)
    return int(failures > 0)


if __name__ == "__main__":
    run_command(main)
