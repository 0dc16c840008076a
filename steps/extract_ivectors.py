#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 6: i-vectors and supervectors. With cross-fitting, a training cut's extractor has not seen its fold.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from twinvox.data.cuts import Cut
from twinvox.extractors.ivector import IvectorExtractor
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.io.shards import ShardWriter, read_text_table
from twinvox.recipe.cut_tables import AlignedFrames
from twinvox.recipe.data_folder import read_sides
from twinvox.recipe.embedding_tables import write_embedding
from twinvox.recipe.extraction.ivectors import TrainedIvectors, load_ivector_extractor
from twinvox.recipe.step import Step, run_step
from twinvox.workflow.jobs import Job, Task, balance
from twinvox.workflow.output import Output

VERSION = 3
SOLVE_SECONDS = 16  # solving for one vector costs as much as reading this much speech

_loaded: dict[str, IvectorExtractor] = {}  # one at most: consecutive tasks often use the same


@dataclass(frozen=True)
class Order:
    cut: Cut
    archive: str  # of the extractor
    with_supervector: bool


def extractor_in(job: Job, archive: str) -> IvectorExtractor:
    if archive not in _loaded:
        _loaded.clear()
        _loaded[archive] = load_ivector_extractor(job.exp, job.shard["extractor"], archive)
    return _loaded[archive]


def job(job: Job) -> None:
    aligned = AlignedFrames(job.exp)
    with ShardWriter(job.work, job.number) as writer:
        for archive, items in groupby(job.counted(job.shard["items"]), key=lambda item: item["archive"]):
            cuts = (((tuple(item["key"]), item["supervector"]), aligned.of(item["parts"])) for item in items)
            for (key, with_supervector), embedding in extractor_in(job, archive).embed_aligned(cuts):
                write_embedding(writer, key, embedding, with_supervector)


def orders(extraction: TrainedIvectors, group: str) -> Iterator[Order]:
    """Of the training cuts, only those of development trials and cohorts need their supervectors."""
    if group != "train":
        yield from (Order(cut, extraction.final_archive, True) for cut in extraction.cuts(group))
        return
    sides, archive_without = read_sides(extraction.exp), functools.cache(extraction.archive_without)
    for use in extraction.uses(extraction.settings.short_duration):
        yield Order(use.cut, archive_without(sides[use.cut.side].fold), use.development or use.reference)


def task_of(extraction: TrainedIvectors, group: str, output: Output, supervectors: bool) -> Task:
    frames = functools.cache(lambda name: read_text_table(extraction.exp / f"feats/{name}/utt2num_frames"))
    items, costs = [], []
    for order in sorted(orders(extraction, group), key=lambda order: order.archive):
        if parts := [(name, key) for name, key in order.cut.analysed if key in frames(name)]:
            wanted = supervectors and order.with_supervector
            items.append({"key": order.cut.key, "parts": parts, "archive": order.archive, "supervector": wanted})
            costs.append(SOLVE_SECONDS + sum(int(frames(name)[key]) for name, key in parts) / FRAMES_PER_SECOND)
    runs = balance(items, costs, extraction.settings.nj)
    return Task(output, [(len(run), {"items": run, "extractor": extraction.extractor_settings}) for run in runs])


def main(step: Step) -> None:
    extraction, tasks = step.plan.part(TrainedIvectors), []
    supervectors = "supervector" not in step.settings.without
    for group in step.settings.groups:
        inputs = [f"ali/{group}", extraction.total_variability, *["data/train/folds.key"] * (group == "train")]
        output = step.output(f"{extraction.folder}/{group}", inputs, {"supervectors": supervectors}, extraction.folder)
        if step.needs(output):
            tasks.append(task_of(extraction, group, output, supervectors))
    step.run_sharded(tasks)


if __name__ == "__main__":
    run_step(6, "i-vectors", VERSION, main, job)
