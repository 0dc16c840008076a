#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 2 with a network: find the prompts and hold music that many training calls share, to leave them out.
"""

import numpy as np

from twinvox.arrays import Array
from twinvox.data.cuts import spread, tiles
from twinvox.data.sound import Audio, AudioReader
from twinvox.features.bandwidth import NARROW_RATE
from twinvox.features.frontend import AudioSignal, FrontEnd
from twinvox.features.mfcc import FRAMES_PER_SECOND, Mfcc
from twinvox.features.repeats import SAMPLED_SIDES, SAMPLED_TILES, common_fingerprints, fingerprints, frames_near_common
from twinvox.recipe.data_folder import read_stretches
from twinvox.recipe.extraction.network import PROMPTS, PretrainedNetwork
from twinvox.recipe.step import Step, run_step
from twinvox.workflow.files import write_json
from twinvox.workflow.jobs import Job, Task, balance

VERSION = 2


def sampled_fingerprints(audio: Audio, mfcc: Mfcc) -> Array:
    signal, spans = AudioSignal(mfcc, audio.parts), tiles(np.ones(audio.frames, bool), most=audio.frames)
    prints = [fingerprints(signal.spectra(*spans[index])[1]) for index in spread(len(spans), SAMPLED_TILES)]
    return np.concatenate([np.zeros(0, np.int64), *prints])


def job(job: Job) -> None:
    mfcc, wanted = FrontEnd.from_settings(job.shard["front_end"]).mfcc, set(job.shard["sides"])
    reader = AudioReader(mfcc, NARROW_RATE)
    sides = job.counted(stretch for stretch in read_stretches(job.exp, "train") if stretch.id in wanted)
    np.savez(
        job.scratch / f"prints.{job.number}.npz", *(sampled_fingerprints(reader.open(side), mfcc) for side in sides)
    )


def main(step: Step) -> None:
    if not step.settings.has_training:
        return
    if not step.needs(output := step.output(PROMPTS, ["data/train/audio.key", "data/mfcc.json"])):
        return
    sides, front_end = list(read_stretches(step.exp, "train")), step.plan.part(PretrainedNetwork).front_end.settings
    sample = [sides[index] for index in spread(len(sides), SAMPLED_SIDES)]
    shards = balance([side.id for side in sample], [side.seconds for side in sample], step.settings.nj)
    step.run([Task(output, [(len(ids), {"sides": ids, "front_end": front_end}) for ids in shards])])

    prints = [own for n in range(len(shards)) for own in np.load(output.scratch / f"prints.{n + 1}.npz").values()]
    common = common_fingerprints(prints)
    repeated = np.array([frames_near_common(own, common).sum() for own in prints])
    found = {"seconds": repeated.sum() / FRAMES_PER_SECOND, "sides": int(np.count_nonzero(repeated))}
    write_json(output.work / "prompts.json", found | {"fingerprints": common.tolist()})
    output.commit()


if __name__ == "__main__":
    run_step(2, "audio that many calls share", VERSION, main, job)
