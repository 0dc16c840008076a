#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 6: i-vectors by each extractor in use, and for `best` the supervectors too.
"""

import functools
from itertools import groupby, tee
from pathlib import Path
from typing import Any

from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.io import ark
from twinvox.ivector.supervector import supervector
from twinvox.ivector.total_variability import Extractor
from twinvox.ivector.ubm import Ubm
from twinvox.recipe.data_folder import groups_of
from twinvox.recipe.layout import TILES
from twinvox.recipe.shards import Cut, ShardWriter, read_cuts, read_text_table, run_sharded
from twinvox.recipe.statistics import extractors_used, load_extractor, stream_stats
from twinvox.recipe.step import Step, run_step
from twinvox.recipe.upstream import trained, ubm_path
from twinvox.recipe.vectors import read_sides, training_cuts
from twinvox.workflow.experiment import Output
from twinvox.workflow.jobs import Job, Task, balance

SOLVE_COST = 2.0  # of one vector, against reading one part

_loaded: dict[tuple[str, ...], Extractor] = {}  # one at most: consecutive tasks often use the same


def extractor_at(paths: tuple[str, ...], ubm: Ubm) -> Extractor:
    if paths not in _loaded:
        _loaded.clear()
        _loaded[paths] = load_extractor(paths, ubm)
    return _loaded[paths]


def job(job: Job) -> None:
    ubm = Ubm(**ark.read_arrays(Path(job.shard["ubm"])))
    with ShardWriter(job.work, job.number) as writer:
        for paths, run in groupby(job.counted(job.shard["items"]), key=lambda item: tuple(item["extractor"])):
            items, waiting = tee(run)
            for stats in stream_stats(job.exp, ubm, (item["parts"] for item in items)):
                for row, ivector in enumerate(extractor_at(paths, ubm).extract(stats)):
                    item = next(waiting)
                    writer.array(item["key"], "ivector", ivector)
                    writer.line(item["key"], "utt2dur", item["seconds"])
                    if item["supervector"]:
                        writer.array(item["key"], "supervector", supervector(stats, row))


def plan(step: Step, output: Output, extractor: str, group: str) -> Task:
    folder = step.exp / f"extractor/{extractor}"
    final = (
        [step.settings.model / "extractor.ark"]
        if step.settings.model
        else [folder / "final.ark", *folder.glob("precisions.ark")]
    )
    frames = functools.cache(lambda name: read_text_table(step.exp / f"feats/{name}/utt2num_frames"))
    items: list[dict[str, Any]] = []

    def add(cut: Cut, paths: list[Path], with_supervector: bool) -> None:
        parts = [(TILES, part) for part in cut.parts] or [cut.key]
        if parts := [(name, key) for name, key in parts if key in frames(name)]:
            seconds = sum(int(frames(name)[key]) for name, key in parts) / FRAMES_PER_SECOND
            items.append(
                {
                    "key": cut.key,
                    "parts": parts,
                    "seconds": seconds,
                    "extractor": paths,
                    "supervector": with_supervector,
                }
            )

    if group == "train":
        sides, folds = read_sides(step.exp), set(folder.glob("fold*.ark"))
        for chosen in training_cuts(step.exp, extractor):
            unseen = folder / f"fold{sides[chosen.cut.side]['fold']}.ark"
            add(chosen.cut, [unseen, *final[1:]] if unseen in folds else final, chosen.development or chosen.reference)
    else:
        for cut in read_cuts(step.exp, group):
            add(cut, final, extractor == "best")
    items.sort(key=lambda item: item["extractor"])
    runs = balance(items, [SOLVE_COST + item["seconds"] / 8 for item in items], step.settings.nj)
    return Task(output, [(len(run), {"items": run, "ubm": ubm_path(step)}) for run in runs])


def main(step: Step) -> None:
    tasks, groups = [], groups_of(step.exp)
    for extractor in extractors_used(step.settings, "test" in groups):
        inputs, made_with = trained(step, f"extractor/{extractor}")
        for group in groups:
            name, place = f"ivectors/{extractor}/{group}", f"ivectors/{extractor}"
            if step.needs(output := step.output(name, [f"ali/{group}", *inputs], made_with, place)):
                tasks.append(plan(step, output, extractor, group))
    run_sharded(step, tasks)


if __name__ == "__main__":
    run_step(6, "i-vectors", main, job)
