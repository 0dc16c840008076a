#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 6 with --model: cut the audio and embed it with the model's extractor in one pass.
"""

import functools
from collections.abc import Iterator

from twinvox.data.cuts import Span
from twinvox.data.cutting import plan_cuts
from twinvox.data.sound import Sound
from twinvox.extractors.interface import SoundExtractor
from twinvox.io.shards import Key, ShardWriter
from twinvox.recipe.cut_directories import list_cuts
from twinvox.recipe.cut_tables import cutter_settings, make_cutter, stretch_task, stretches_of, write_cut
from twinvox.recipe.embedding_tables import write_embedding
from twinvox.recipe.extraction import ModelsExtractor
from twinvox.recipe.step import Step, run_step
from twinvox.serving import model_folder
from twinvox.workflow.jobs import Job

VERSION = 1


@functools.lru_cache(maxsize=1)  # a job does its shard of the enrolments, and then of the tests
def load_extractor(model: str) -> SoundExtractor:
    extractor = model_folder.load(model).extractor
    assert isinstance(extractor, SoundExtractor)
    return extractor.for_lists()


def planned(job: Job, extractor: SoundExtractor, writer: ShardWriter) -> Iterator[tuple[Sound, dict[Key, Span]]]:
    reader, cutter = extractor.reader(), make_cutter(job.shard["group"], job.shard["cutter"])
    for stretch in stretches_of(job):
        sound = reader.open(stretch)
        cuts = plan_cuts(cutter, stretch, sound.frames, functools.partial(extractor.speech, sound))
        for cut in cuts:
            write_cut(writer, cut)
        yield sound, {cut.key: (cut.first, cut.stop) for cut in reversed(cuts)}  # the longest first: it holds the rest


def job(job: Job) -> None:
    extractor = load_extractor(job.shard["model"])
    with ShardWriter(job.work, job.number) as writer:
        for key, embedding in extractor.embed_all(planned(job, extractor, writer)):
            write_embedding(writer, key, embedding, job.shard["supervectors"])


def main(step: Step) -> None:
    extraction, tasks = step.plan.part(ModelsExtractor), []
    model = extraction.given.model
    for group in step.settings.groups:
        made_with = {"cutter": cutter_settings(step.settings, group), "supervectors": model.scorer.reads_supervectors}
        name, inputs = f"{extraction.folder}/{group}", [f"data/{group}/audio.key"]
        output = step.output(name, inputs, made_with | {"extractor": model.embedding_id}, extraction.folder)
        if step.needs(output):
            tasks.append(stretch_task(output, group, step.settings.nj, model=model.folder, **made_with))
    step.run_sharded(tasks)
    list_cuts(step, extraction.folder)


if __name__ == "__main__":
    run_step(6, "embedding with the model's extractor", VERSION, main, job)
