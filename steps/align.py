#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 5: each frame's few likely UBM components, kept so that no later pass has to find them again.
"""

from pathlib import Path

from twinvox.io import ark
from twinvox.ivector.alignment import Aligner
from twinvox.ivector.ubm import Ubm
from twinvox.recipe.data_folder import groups_of
from twinvox.recipe.shards import ShardWriter, Table, cut_task, read_cuts, run_sharded
from twinvox.recipe.step import Step, run_step
from twinvox.recipe.upstream import trained, ubm_path
from twinvox.serving import model_folder
from twinvox.workflow.jobs import Job


def job(job: Job) -> None:
    align = Aligner(Ubm(**ark.read_arrays(Path(job.shard["ubm"]))), job.shard["min_post"])
    feats = Table(job.exp / "feats", "feats")
    with ShardWriter(job.work, job.number) as writer:
        for key in job.counted(job.shard["keys"]):
            writer.array(key, "post", align(feats[key]))


def main(step: Step) -> None:
    settings, tasks, feats = step.settings, [], Table(step.exp / "feats", "feats")
    min_post = model_folder.read_description(settings.model)["min_post"] if settings.model else settings.min_post
    inputs, made_with = trained(step, "ubm")
    for group in groups_of(step.exp):
        output = step.output(
            f"ali/{group}", [f"feats/{group}", *inputs], made_with | {"min_post": min_post}, place="ali"
        )
        if step.needs(output):
            cuts = [cut for cut in read_cuts(step.exp, group) if cut.key in feats]
            tasks.append(cut_task(output, cuts, settings.nj, ubm=ubm_path(step), min_post=min_post))
    run_sharded(step, tasks)


if __name__ == "__main__":
    run_step(5, "alignment", main, job)
