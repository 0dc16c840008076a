#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 3: add deltas, keep the speech frames, and warp them. A cut with almost no speech gets no features.
"""

from twinvox.extractors.ivector import FEATURE_LEVELS
from twinvox.features.frontend import MIN_SPEECH_FRAMES, warped_speech
from twinvox.io.shards import ShardWriter, Table
from twinvox.recipe.cut_tables import cut_task, read_cuts
from twinvox.recipe.step import Step, run_step
from twinvox.workflow.jobs import Job

VERSION = 2


def job(job: Job) -> None:
    mfcc, vad = Table(job.exp / "mfcc", "feats"), Table(job.exp / "vad", "vad")
    with ShardWriter(job.work, job.number) as writer:
        for key in job.counted(job.shard["keys"]):
            if (speech := vad[key] > 0).sum() >= MIN_SPEECH_FRAMES:
                writer.array(key, "feats", warped_speech(mfcc[key], speech), FEATURE_LEVELS)
                writer.line(key, "utt2num_frames", speech.sum())


def main(step: Step) -> None:
    tasks, vad = [], Table(step.exp / "vad", "vad")
    for group in step.settings.groups:
        if step.needs(output := step.output(f"feats/{group}", [f"mfcc/{group}", f"vad/{group}"], place="feats")):
            tasks.append(
                cut_task(
                    output, [cut for cut in read_cuts(step.exp, f"mfcc/{group}") if cut.key in vad], step.settings.nj
                )
            )
    step.run_sharded(tasks)


if __name__ == "__main__":
    run_step(3, "deltas and feature warping", VERSION, main, job)
