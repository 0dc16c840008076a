#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 1: decode each recording once, place its cuts, and write their MFCC and denoised energies.
"""

import functools
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from twinvox.arrays import Array
from twinvox.data.cuts import Cut
from twinvox.data.cutting import plan_cuts
from twinvox.data.sound import READERS
from twinvox.features.frontend import FrontEnd, Signal
from twinvox.io.shards import ShardWriter
from twinvox.recipe.cut_directories import list_cuts
from twinvox.recipe.cut_tables import cutter_settings, make_cutter, stretch_task, stretches_of, write_cut
from twinvox.recipe.extraction.ivectors import TrainedIvectors
from twinvox.recipe.losses import check_training_losses
from twinvox.recipe.step import Step, run_step
from twinvox.workflow.jobs import Job

VERSION = 1


def write_features(writer: ShardWriter, cuts: Iterable[Cut], signal: Signal, given: Array | None) -> None:
    """A cut that lies inside the one before shares its MFCC, as a range. Noise is estimated within each cut."""
    carrier, place = None, ""
    for cut in sorted(cuts, key=lambda cut: (cut.first, -cut.stop)):
        write_cut(writer, cut)
        if cut.parts or cut.stop == cut.first:
            continue
        cepstra, cues = signal.analyse(cut.first, cut.stop)
        writer.array(cut.key, "cues", cues if given is None else np.column_stack([cues, given[cut.first : cut.stop]]))
        if carrier and cut.stop <= carrier.stop:
            writer.line(cut.key, "feats.scp", f"{place}[{cut.first - carrier.first}:{cut.stop - carrier.first - 1}]")
        else:
            carrier, place = cut, writer.array(cut.key, "feats", cepstra)


def job(job: Job) -> dict[str, Any]:
    front_end = FrontEnd.from_settings(job.shard["front_end"])
    reader = READERS[job.shard["input"]](front_end.mfcc)
    cutter = make_cutter(job.shard["group"], job.shard["cutter"])
    with ShardWriter(job.work, job.number) as writer:
        for stretch in stretches_of(job):
            sound = reader.open(stretch)
            signal = sound.signal(front_end.mfcc)
            find_speech = functools.partial(front_end.speech_of, signal, sound.given_speech)
            write_features(writer, plan_cuts(cutter, stretch, sound.frames, find_speech), signal, sound.given_speech)
    return asdict(reader.left_out)


def main(step: Step) -> None:
    settings, front_end, tasks = step.settings, step.plan.part(TrainedIvectors).front_end.settings, []
    for group in settings.groups:
        cutter = cutter_settings(settings, group)
        made_with = {"cutter": cutter, "vad": front_end["vad"] if cutter["cut_by"] == "speech" else None}
        output = step.output(f"mfcc/{group}", [f"data/{group}/audio.key", "data/mfcc.json"], made_with, place="mfcc")
        if step.needs(output):
            shared: dict[str, Any] = {"cutter": cutter, "front_end": front_end, "input": settings.input_kind}
            tasks.append(stretch_task(output, group, settings.nj, **shared))
    step.run_sharded(tasks, check_training_losses)
    list_cuts(step, "mfcc")


if __name__ == "__main__":
    run_step(1, "MFCC and denoised energies", VERSION, main, job)
