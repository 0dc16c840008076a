#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 2: VQ-VAD on each cut. Audio that many training calls share is not speech either.
"""

from collections import defaultdict

import numpy as np

from twinvox.data.cuts import TILES, Cut, spread
from twinvox.features.frontend import FrontEnd
from twinvox.features.repeats import SAMPLED_SIDES, SAMPLED_TILES, common_fingerprints, fingerprints, repeated_frames
from twinvox.io.shards import ShardWriter, Table
from twinvox.recipe.cut_tables import cut_task, read_cuts
from twinvox.recipe.extraction.ivectors import PROMPTS_FILE, TrainedIvectors
from twinvox.recipe.step import Step, run_step
from twinvox.threads import side_by_side
from twinvox.workflow.files import write_json
from twinvox.workflow.jobs import Job

VERSION = 3


def shared_audio(step: Step, cuts: list[Cut]) -> list[int]:
    mfcc, tiles = Table(step.exp / "mfcc", "feats"), defaultdict(list)
    for cut in cuts:
        if cut.set == TILES:
            tiles[cut.side].append(cut.key)
    sides = list(tiles.values())
    sample = [[sides[i][j] for j in spread(len(sides[i]), SAMPLED_TILES)] for i in spread(len(sides), SAMPLED_SIDES)]
    calls = side_by_side(lambda keys: np.concatenate([fingerprints(mfcc[key]) for key in keys]), sample)
    return common_fingerprints(calls).tolist()


def job(job: Job) -> None:
    front_end, common = FrontEnd.from_settings(job.shard["front_end"]), np.array(job.shard["common"])
    mfcc, cues = Table(job.exp / "mfcc", "feats"), Table(job.exp / "mfcc", "cues")
    with ShardWriter(job.work, job.number) as writer:
        for key in job.counted(job.shard["keys"]):
            cepstra, cue = mfcc[key], cues[key]
            speech = cue[:, 2] > 0 if cue.shape[1] > 2 else front_end.speech(cepstra, cue)  # a third cue is --vad's
            if (repeated := speech & repeated_frames(cepstra, common)).any():
                writer.line(key, "repeated_frames", repeated.sum())
            writer.array(key, "vad", (speech & ~repeated).astype(np.float32))


def analysed_cuts(step: Step, group: str) -> list[Cut]:
    return [cut for cut in read_cuts(step.exp, f"mfcc/{group}") if cut.stop > cut.first and not cut.parts]


def main(step: Step) -> None:
    extraction, tasks = step.plan.part(TrainedIvectors), []
    front_end, jobs = extraction.front_end.settings, step.settings.nj
    if step.needs(output := step.output("vad/train", ["mfcc/train"], front_end["vad"], place="vad")):
        common = shared_audio(step, cuts := analysed_cuts(step, "train"))
        write_json(output.work / PROMPTS_FILE, common)
        tasks.append(cut_task(output, cuts, jobs, front_end=front_end, common=common))
    else:
        common = extraction.prompts
    for group in step.settings.groups[1:]:
        if step.needs(
            output := step.output(f"vad/{group}", [f"mfcc/{group}"], front_end["vad"] | {"prompts": common}, "vad")
        ):
            tasks.append(cut_task(output, analysed_cuts(step, group), jobs, front_end=front_end, common=common))
    step.run_sharded(tasks)


if __name__ == "__main__":
    run_step(2, "VQ-VAD", VERSION, main, job)
