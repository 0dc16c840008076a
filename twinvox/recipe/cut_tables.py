"""An experiment's cuts: how each group is cut, the tables that list them, and how jobs share them out."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import accumulate, chain, groupby, islice, pairwise
from pathlib import Path
from typing import Any

from twinvox.data.cuts import WHOLE, Cut
from twinvox.data.cutting import Cutter, EvaluationCutter, TrainingCutter
from twinvox.data.stretches import Stretch
from twinvox.io.shards import ShardWriter, Table, read_text_table
from twinvox.ivector.packed_posteriors import unpack
from twinvox.ivector.stats import Aligned
from twinvox.recipe.data_folder import read_stretches
from twinvox.recipe.settings import Settings
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.jobs import Job, Task, balance
from twinvox.workflow.output import Output


def cutter_settings(settings: Settings, group: str) -> dict[str, Any]:
    """What `make_cutter` takes."""
    if group == "train":
        shorts = sorted({settings.short_duration, *settings.extra_durations})
        return asdict(TrainingCutter(settings.cut_by, settings.piece_seconds, shorts, settings.short_cuts))
    durations = sorted(settings.test_durations) if group == "test" else [settings.enroll_duration]
    return asdict(EvaluationCutter("clock" if durations == [WHOLE] else settings.cut_by, group, durations))


def make_cutter(group: str, settings: Mapping[str, Any]) -> Cutter:
    return TrainingCutter(**settings) if group == "train" else EvaluationCutter(**settings)


def write_cut(writer: ShardWriter, cut: Cut) -> None:
    writer.line(cut.key, "cuts", json.dumps([cut.side, cut.first, cut.stop, cut.parts, cut.marks]))


def read_cuts(exp: Experiment, output: str) -> Iterator[Cut]:
    """All that this output lists, set by set."""
    for file in sorted(file for file in exp.record(output)["files"] if file.endswith("/cuts")):
        name = Path(file).parent.name
        table = read_text_table(exp / file)
        for key, values in zip(table, json.loads(f"[{','.join(table.values())}]"), strict=True):
            yield Cut(name, key, *values)


def _progress_of(seconds: float) -> int:
    """A stretch counts by its audio, as a training side takes many times as long as a test."""
    return max(1, round(seconds))


def stretch_task(output: Output, group: str, jobs: int, shard_seconds: float = math.inf, **common: object) -> Task:
    """Shards of about equal duration, which keep each recording in one job. `stretches_of` reads one.

    Each job gets as many as keep them within `shard_seconds`, which is all the audio that a stopped job loses.
    """
    units = [[s.seconds for s in unit] for _, unit in groupby(read_stretches(output.exp, group), lambda s: s.unit)]
    seconds = [sum(unit) for unit in units]
    shards = jobs * max(1, math.ceil(sum(seconds) / jobs / shard_seconds))
    runs = [list(chain.from_iterable(run)) for run in balance(units, seconds, shards)]
    bounds = pairwise(accumulate(map(len, runs), initial=0))
    work = [{"group": group, "lines": list(lines), **common} for lines in bounds]
    return Task(output, [(sum(map(_progress_of, run)), shard) for run, shard in zip(runs, work, strict=True)])


def stretches_of(job: Job) -> Iterator[Stretch]:
    stretches = islice(read_stretches(job.exp, job.shard["group"]), *job.shard["lines"])
    return job.counted(stretches, lambda stretch: _progress_of(stretch.seconds))


def cut_task(output: Output, cuts: Sequence[Cut], jobs: int, **common: object) -> Task:
    """Shards of about equal duration. Each holds `keys`, and whatever is common to all."""
    shards = balance(cuts, [cut.stop - cut.first for cut in cuts], jobs)
    return Task(output, [(len(shard), {"keys": [cut.key for cut in shard], **common}) for shard in shards])


class AlignedFrames:
    """Each cut's features with their posteriors. Rebuilding statistics from these is cheaper than storing them."""

    def __init__(self, exp: Experiment) -> None:
        self._feats, self._posteriors = Table(exp / "feats", "feats"), Table(exp / "ali", "post")

    def of(self, keys: Iterable[Sequence[str]]) -> list[Aligned]:
        return [(self._feats[key], unpack(self._posteriors[key])) for key in keys]
