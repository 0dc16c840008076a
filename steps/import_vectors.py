#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 0 with --vectors: check the ready embeddings and copy them to where stage 6 would have put i-vectors.
"""

import numpy as np

from twinvox.data.embeddings import Embedding
from twinvox.io.shards import ShardWriter, merge
from twinvox.io.vectors import each_vector, read_vectors
from twinvox.progress import counted
from twinvox.recipe.data_folder import read_stretches
from twinvox.recipe.embedding_tables import write_embedding
from twinvox.recipe.extraction.vectors import ReadyVectors
from twinvox.recipe.step import Step, run_step
from twinvox.workflow.output import Output

VERSION = 1


def copy_vectors(step: Step, group: str, dimensions: int, output: Output) -> None:
    utterances = (utterance for stretch in read_stretches(step.exp, group) for utterance in stretch.parts)
    with ShardWriter(output.work, 1) as writer:
        for utterance, vector in counted(each_vector(utterances, step.settings.content, dimensions), group):
            write_embedding(writer, (group, utterance.id), Embedding(vector, utterance.seconds or np.nan))
    merge(output, 1)


def main(step: Step) -> None:
    extraction, groups, outputs = step.plan.part(ReadyVectors), step.settings.groups, []
    first = next(read_stretches(step.exp, groups[0])).parts[:1]
    dimensions = extraction.dimensions or read_vectors(first, step.settings.content).shape[1]
    for group in groups:
        inputs = [name for name in (f"data/{group}/audio.key", f"data/{group}/utt2dur") if (step.exp / name).exists()]
        output = step.output(f"{extraction.folder}/{group}", inputs, {"dimensions": dimensions}, extraction.folder)
        if step.needs(output):
            copy_vectors(step, group, dimensions, output)
            outputs.append(output)
    for output in outputs:  # only once all are sound
        output.commit()


if __name__ == "__main__":
    run_step(0, "reading the embeddings", VERSION, main)
