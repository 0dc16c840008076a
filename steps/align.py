#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 5: each frame's few likely UBM components, kept so that no later pass has to find them again.
"""

from twinvox.io import ark
from twinvox.io.shards import ShardWriter, Table
from twinvox.ivector.alignment import Aligner
from twinvox.ivector.packed_posteriors import pack
from twinvox.ivector.ubm import Ubm
from twinvox.recipe.cut_tables import cut_task, read_cuts
from twinvox.recipe.step import Step, run_step
from twinvox.workflow.jobs import Job

VERSION = 2


def job(job: Job) -> None:
    align = Aligner(Ubm.load(ark.read_arrays(job.exp / "ubm/final.ark")), job.shard["min_post"])
    feats = Table(job.exp / "feats", "feats")
    with ShardWriter(job.work, job.number) as writer:
        for key in job.counted(job.shard["keys"]):
            writer.array(key, "post", pack(align(feats[key])))


def main(step: Step) -> None:
    tasks, feats, pruning = [], Table(step.exp / "feats", "feats"), step.settings.pick("min_post")
    for group in step.settings.groups:
        if step.needs(output := step.output(f"ali/{group}", [f"feats/{group}", "ubm"], pruning, place="ali")):
            cuts = [cut for cut in read_cuts(step.exp, f"mfcc/{group}") if cut.key in feats]
            tasks.append(cut_task(output, cuts, step.settings.nj, **pruning))
    step.run_sharded(tasks)


if __name__ == "__main__":
    run_step(5, "alignment", VERSION, main, job)
