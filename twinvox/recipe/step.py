"""The frame around every script in steps/: options, the lock, the rules of resuming, jobs and timing."""

import inspect
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from threadpoolctl import threadpool_limits

from twinvox.errors import InputError, purpose, run_command
from twinvox.io.shards import merge
from twinvox.recipe.configuration import MEMORY, option_help, remember, resolve
from twinvox.recipe.layout import RESERVED, RESULTS
from twinvox.recipe.plan import plan_of
from twinvox.workflow import slurm
from twinvox.workflow.experiment import LOCK_DESCRIPTOR, Experiment
from twinvox.workflow.files import read_json, write_json, write_text
from twinvox.workflow.jobs import Job, Task, run_job, run_tasks
from twinvox.workflow.output import Output
from twinvox.workflow.processes import end_with_parent, usable_cores
from twinvox.workflow.relocation import follow_move
from twinvox.workflow.runners import runner_for


class Step:
    def __init__(self, script: Path, stage: int, title: str, version: int, words: Sequence[str]) -> None:
        self.script, self.root, self._started = script, script.parents[1], time.monotonic()
        self.stage, self._title, self._version = stage, title, version
        self.settings, self._options = resolve(words, self.root)
        self.exp = Experiment(self.settings.exp)
        self.plan = plan_of(self.settings, self.exp)
        self.threads = min(self.settings.nj, usable_cores())
        self._only_check = self.settings.stage is not None and stage < self.settings.stage
        self._built = set[str]()  # the outputs that this step has begun
        self._take_over()
        self.runner = runner_for(self.settings.cmd, script, self.exp, self._lock, libraries=[__name__])

    def _take_over(self) -> None:
        self.exp.create(RESERVED)
        self._lock = self.exp.lock()
        if self._lock == LOCK_DESCRIPTOR:
            end_with_parent()
        slurm.cancel_recorded(self.exp.state / "cluster_jobs")
        follow_move(self.exp)
        if not (self.exp.state / MEMORY).exists() and not self._only_check:
            remember(self.exp, self._options)

    def output(
        self,
        name: str,
        inputs: Iterable[str] = (),
        settings: Mapping[str, object] | None = None,
        place: str | None = None,
    ) -> Output:
        """`inputs` are other outputs or files of stage 0. Its files go under `place`, or else under `name`."""
        return Output(self.exp, name, inputs, settings or {}, self._version, place or name)

    def needs(self, output: Output) -> bool:
        """Whether to build it now. If so, its work folder is ready."""
        redo = self.settings.stage is not None and not self._only_check
        if output.is_current and not redo:
            return False
        if self._only_check:
            raise InputError(
                f"cannot start at stage {self.settings.stage}: {output.name} is missing or out of date. "
                f"Start from --stage {self.stage}, or give no --stage to redo only what is needed."
            )
        if not self._built:
            print(f"stage {self.stage}: {self._title}", flush=True)
        self._built.add(output.name)
        if self.stage:  # stage 0 may yet refuse these options
            remember(self.exp, self._options)
        output.begin(afresh=redo)
        return True

    def say(self, text: str) -> None:
        print(f"  {text}", flush=True)

    def run(self, tasks: Sequence[Task], work_name: str = "", threads: int = 1) -> list[list[Any]]:
        name = work_name or self.script.stem
        return run_tasks(tasks, name, self.runner, self.exp, self.settings.nj, threads)

    def run_sharded(self, tasks: Sequence[Task], check: Callable[[Task, list[Any]], None] | None = None) -> None:
        """For jobs that write tables. `check` sees what a task's shards returned, before its output is published."""
        for task, results in zip(tasks, self.run(tasks), strict=True):
            merge(task.output, len(task.shards))
            if check:
                check(task, results)
            task.output.commit()

    def finish(self, succeeded: bool) -> None:
        if succeeded and not self._only_check:
            remember(self.exp, self._options)
        for prefix in RESULTS if self._built else ():
            self.exp.withdraw_stale(prefix)
        if self._built and succeeded:
            # What is still stale beside the new outputs, such as another extractor's vectors, would pass for current.
            for folder in {name.partition("/")[0] for name in self._built if "/" in name}:
                self.exp.withdraw_stale(f"{folder}/")
            self._record_time()

    def _record_time(self) -> None:
        path = self.exp.state / "timing.json"
        seconds = time.monotonic() - self._started
        steps = (read_json(path) if path.exists() else {}) | {self.script.stem: [self.stage, seconds]}
        write_json(path, steps)
        stages = sorted({stage for stage, _ in steps.values()})
        rows = [f"{n}\t{sum(seconds for stage, seconds in steps.values() if stage == n):.1f}\n" for n in stages]
        write_text(self.exp / "timing.tsv", "".join(["stage\tseconds\n", *rows]))


def run_step(
    stage: int, title: str, version: int, main: Callable[[Step], None], job: Callable[[Job], object] | None = None
) -> NoReturn:
    """Run a step's `main`, or, when a job runner calls the same script with --job, one shard of its work.

    `version` is part of the key of each of its outputs. Raise it whenever the step's results change.
    """
    script, words = Path(inspect.getfile(main)).resolve(), sys.argv[1:]

    def command() -> None:
        if job and words[:1] == ["--job"]:
            end_with_parent()
            run_job(job, Path(words[1]), int(words[2]))
        elif {"-h", "--help"} & set(words):
            print(f"{purpose(main.__globals__['__doc__'])}\n\nusage: {script.name} --exp DIR [options]\n")
            print(option_help(script.parents[1]))
        else:
            _run_main(Step(script, stage, title, version, words), main)

    run_command(command)


def _run_main(step: Step, main: Callable[[Step], None]) -> None:
    if step.plan.skips(step.script.stem):
        step.say(f"this experiment has no use for {step.script.name}; its steps are {', '.join(step.plan.steps)}")
        return
    succeeded = False
    try:
        with threadpool_limits(step.threads):
            main(step)
        succeeded = True
    finally:
        step.finish(succeeded)
