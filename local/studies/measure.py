"""Run a benchmark's commands, take their time and peak memory, and show the results."""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from twinvox.errors import InputError
from twinvox.io.tsv import aligned, write_tsv

ROOT = Path(__file__).resolve().parents[2]
BENCHMARKS = ROOT / "exp/benchmarks"
SAMPLE_SECONDS = 0.25


def add_out_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=BENCHMARKS, help="each call makes a new folder here")


def fresh_folder(parent: Path, name: str) -> Path:
    """A timing must not find earlier work to reuse."""
    parent.mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=parent.absolute()))


def run_quietly(*command: object) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode:
        raise InputError(f"{command[0]} failed: {result.stderr.strip()}")
    return result.stdout


def show(path: Path, heading: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """On the terminal, and as TSV."""
    write_tsv(path, [dict(zip(heading, row, strict=True)) for row in rows])
    print(aligned([heading, *rows]), f"in {path}", sep="\n", end="\n\n", flush=True)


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
