"""Wall time and peak memory of a command with all its children."""

import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from twinvox.errors import InputError

SAMPLE_SECONDS = 0.25


@dataclass(frozen=True)
class Measured:
    seconds: float
    gibibytes: float  # the largest sum of resident memory; shared libraries count once a process


def measure(command: Sequence[object], log: Path) -> Measured:
    started, peak = time.perf_counter(), 0
    with open(log, "w") as file:
        process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, stdin=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            top = psutil.Process(process.pid)
            peak = max(peak, sum(each.memory_info().rss for each in (top, *top.children(recursive=True))))
        with suppress(subprocess.TimeoutExpired):
            process.wait(SAMPLE_SECONDS)
    if process.returncode:
        raise InputError("\n  ".join([f"{command[0]} failed; {log} ends:", *log.read_text().splitlines()[-5:]]))
    return Measured(time.perf_counter() - started, peak / 2**30)
