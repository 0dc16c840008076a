#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 6 with a network or with --model: cut the audio and embed it in one pass.
"""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from twinvox.backend.scorers.pooled import pool
from twinvox.data.cuts import Cut, Span
from twinvox.data.cutting import plan_cuts
from twinvox.data.embeddings import Embedding, Embeddings
from twinvox.data.sound import Sound, SoundReader
from twinvox.extractors.interface import SoundExtractor
from twinvox.extractors.network import NetworkExtractor
from twinvox.io.shards import Key, ShardWriter
from twinvox.recipe.cut_directories import list_cuts
from twinvox.recipe.cut_tables import cutter_settings, make_cutter, stretch_task, stretches_of, write_cut
from twinvox.recipe.embedding_tables import write_embedding
from twinvox.recipe.extraction.one_pass import OnePass
from twinvox.recipe.extraction.sources import load_extractor
from twinvox.recipe.losses import check_training_losses
from twinvox.recipe.step import Step, run_step
from twinvox.workflow.jobs import Job

VERSION = 2
SHARD_SECONDS = 1200  # of audio; a network takes under a minute over these


def planned(
    job: Job, extractor: SoundExtractor, reader: SoundReader, cuts: list[Cut]
) -> Iterator[tuple[Sound, dict[Key, Span]]]:
    """Adds to `cuts` as it goes."""
    cutter, clock = make_cutter(job.shard["group"], job.shard["cutter"]), extractor.speech
    if isinstance(extractor, NetworkExtractor) and job.shard["group"] == "train":
        clock = extractor.heard
    for stretch in stretches_of(job):
        sound = reader.open(stretch)
        cuts += (own := plan_cuts(cutter, stretch, sound.frames, functools.partial(clock, sound)))
        longest_first = sorted(own, key=lambda cut: (cut.first, -cut.stop))  # it holds the spectra of the others
        yield sound, {cut.key: (cut.first, cut.stop) for cut in longest_first if not cut.parts}


def pooled_pieces(cuts: list[Cut], tiles: Mapping[Key, Embedding]) -> Iterator[tuple[Key, Embedding]]:
    for cut in (cut for cut in cuts if cut.parts):
        if heard := [tiles[key] for key in cut.analysed if key in tiles]:
            pooled = pool(Embeddings.stack(heard, np.zeros(len(heard), int)))
            yield cut.key, Embedding(pooled.vectors[0].astype(np.float32), round(float(pooled.seconds[0]), 2))


def job(job: Job) -> dict[str, Any]:
    extractor = load_extractor(job.exp, job.shard["source"])
    reader, cuts, embedded = extractor.reader(), list[Cut](), dict[Key, Embedding]()
    with ShardWriter(job.work, job.number) as writer:
        for key, embedding in extractor.embed_all(planned(job, extractor, reader, cuts)):
            write_embedding(writer, key, embedding, job.shard["supervectors"])
            embedded[key] = replace(embedding, supervector=None)
        for key, embedding in pooled_pieces(cuts, embedded):
            write_embedding(writer, key, embedding)
        for cut in cuts:
            write_cut(writer, cut)
    return asdict(reader.left_out)


def main(step: Step) -> None:
    extraction, tasks = step.plan.part(OnePass), []
    for group in step.settings.groups:
        listener = extraction.listener(group)
        shared = {"cutter": cutter_settings(step.settings, group), "supervectors": listener.supervectors}
        name, inputs = f"{extraction.folder}/{group}", [f"data/{group}/audio.key", *listener.inputs]
        if step.needs(output := step.output(name, inputs, {**shared, **listener.made_with}, extraction.folder)):
            tasks.append(stretch_task(output, group, step.settings.nj, SHARD_SECONDS, source=listener.source, **shared))
    step.run_sharded(tasks, check_training_losses)
    list_cuts(step, extraction.folder)


if __name__ == "__main__":
    run_step(6, "embedding", VERSION, main, job)
