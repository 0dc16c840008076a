"""Share shards of work among jobs, and collect what each leaves. runners.py starts the jobs."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from twinvox.errors import InputError, describe
from twinvox.progress import progress_bar
from twinvox.workflow.digests import digest_of
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.files import read_json, write_json, write_text
from twinvox.workflow.late_files import wait_for
from twinvox.workflow.launching import Batch
from twinvox.workflow.output import Output
from twinvox.workflow.processes import usable_cores
from twinvox.workflow.runners import Runner

LOG_LINES_SHOWN = 8
PROGRESS_SECONDS = 0.5  # between a job's reports
SHARE_AND_TIMES = "{l_bar}{bar}| [{elapsed}<{remaining}]"  # sizes have no one unit, so the bar shows none
Item = TypeVar("Item")


@dataclass(frozen=True)
class Task:
    """Jobs take the shards in turn. A shard is its items' total size, for the progress bar, and whatever it needs."""

    output: Output
    shards: Sequence[tuple[int, Any]]
    label: str = "shard"


def balance(items: Sequence[Item], weights: Sequence[float], jobs: int) -> list[Sequence[Item]]:
    """Consecutive runs of about equal weight; fewer than `jobs` if there are fewer items."""
    ends = np.cumsum(weights, dtype=float)
    job = ((ends - np.divide(weights, 2)) * jobs / max(ends[-1], 1e-9)).astype(int) if len(items) else np.zeros(0)
    bounds = [0, *(np.flatnonzero(np.diff(job)) + 1).tolist(), len(items)]
    return [items[first:stop] for first, stop in pairwise(bounds) if stop > first]


@dataclass
class Job:
    """One shard, as the job that does it sees it."""

    number: int  # the shard's
    exp: Experiment
    scratch: Path
    shard: Any
    _progress: Path

    @property
    def work(self) -> Path:
        return self.scratch / "out"

    def counted(self, items: Iterable[Item], size_of: Callable[[Item], int] = lambda _: 1) -> Iterator[Item]:
        shown, done = time.monotonic(), 0
        for item in items:
            if time.monotonic() >= shown + PROGRESS_SECONDS:
                shown = time.monotonic()
                write_text(self._progress, str(done))
            yield item
            done += size_of(item)


def _results_in(scratch: Path) -> list[str]:
    """The files that are there now, less any that another job is about to rename or write anew."""
    files = (path for path in scratch.rglob("*") if path.suffix not in (".draft", ".progress", ".error"))
    return [str(path.relative_to(scratch)) for path in files]


def run_job(work: Callable[[Job], object], plan: Path, number: int) -> None:
    """Do this job's shards of each task. A runner's exit status proves nothing, so each shard leaves its result."""
    exp = Experiment(plan.parents[1].resolve())
    wait_for([plan])
    for stem in (exp.state / name for name in read_json(plan)[number - 1]):
        if not Path(f"{stem}.done").exists():
            try:
                wait_for([Path(f"{stem}.json")])
                shard = read_json(Path(f"{stem}.json"))
                job = Job(int(stem.suffix[1:]), exp, stem.parent, shard, Path(f"{stem}.progress"))
                write_json(Path(f"{stem}.done"), {"result": work(job), "files": _results_in(job.scratch)})
            except (InputError, OSError) as error:
                write_text(Path(f"{stem}.error"), describe(error))
                raise


def _failure(stem: Path, log: Path, runner_output: str) -> InputError:
    if Path(f"{stem}.error").exists():
        return InputError(f"{Path(f'{stem}.error').read_text(encoding='utf-8', errors='replace')}\n  log: {log}")
    said = log.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:] if log.exists() else []
    return InputError("\n  ".join(["a job did not finish:", *said, *runner_output.splitlines()[-3:], f"log: {log}"]))


def _write_shards(task: Task) -> list[Path]:
    """The stem of each shard's files."""
    stem = task.output.scratch / f"{task.label}.{digest_of(task.shards)[:16]}"
    for other in task.output.scratch.glob(f"{task.label}.*"):  # errors of the last run, or shards cut another way
        if not other.name.startswith(stem.name) or other.suffix == ".error":
            other.unlink()
    shard_stems = [Path(f"{stem}.{number}") for number in range(1, len(task.shards) + 1)]
    for shard_stem, (_, shard) in zip(shard_stems, task.shards, strict=True):
        write_json(Path(f"{shard_stem}.json"), shard)
    return shard_stems


def _write_plan(exp: Experiment, shares: Sequence[Sequence[Path]]) -> Path:
    """Each job's shards. Under a new name, as another machine may still remember what the last one held."""
    for earlier in exp.state.glob("plan.*"):
        earlier.unlink()
    plan = exp.state / f"plan.{time.time_ns()}.json"
    write_json(plan, [[stem.relative_to(exp.state) for stem in own] for own in shares])
    return plan


def _unfinished(stems: Iterable[Path]) -> list[Path]:
    """Those that left an error come first."""
    found = [stem for stem in stems if not Path(f"{stem}.done").exists()]
    return sorted(found, key=lambda stem: not Path(f"{stem}.error").exists())


def _await_results(stems: Sequence[Path]) -> None:
    """The runner has said that all went well, and a shared file system may not show it yet."""
    wait_for(Path(f"{stem}.done") for stem in stems)
    reports = (stem for stem in stems if Path(f"{stem}.done").exists())
    wait_for({stem.parent / name for stem in reports for name in read_json(Path(f"{stem}.done"))["files"]})


def run_tasks(
    tasks: Sequence[Task], name: str, runner: Runner, exp: Experiment, jobs: int, threads: int
) -> list[list[Any]]:
    """For each task, what its shards returned. Shards that an earlier, broken run finished are not done again."""
    written, sizes = [_write_shards(task) for task in tasks], dict[Path, int]()
    for task, stems in zip(tasks, written, strict=True):
        sizes |= {stem: size for stem, (size, _) in zip(stems, task.shards, strict=True)}
    if left := _unfinished(sizes):
        jobs = min(jobs, len(left), max(len(task.shards) for task in tasks))
        plan = _write_plan(exp, [left[n::jobs] for n in range(jobs)])
        (exp / "log").mkdir(exist_ok=True)
        with progress_bar(name.replace("_", " "), sum(sizes.values()), bar_format=SHARE_AND_TIMES) as bar:
            batch = Batch(name, plan, jobs, min(threads, usable_cores()))
            outcome = runner.run(batch, lambda: bar.update(sum(starmap(_size_done, sizes.items())) - bar.n))
        if outcome.files_may_lag:
            _await_results(left)
        if failed := _unfinished(sizes):
            raise _failure(failed[0], exp / batch.log(left.index(failed[0]) % jobs + 1), outcome.said)
    return [[read_json(Path(f"{stem}.done"))["result"] for stem in stems] for stems in written]


def _size_done(stem: Path, size: int) -> int:
    if Path(f"{stem}.done").exists():
        return size
    return int(path.read_text()) if (path := Path(f"{stem}.progress")).exists() else 0
