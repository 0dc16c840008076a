#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 0 with --vectors: check the ready embeddings and copy them to where stage 6 would have put i-vectors.
"""

from twinvox.io.vectors import read_vectors
from twinvox.recipe.data_folder import groups_of, read_utterances
from twinvox.recipe.shards import ShardWriter, merge
from twinvox.recipe.step import Step, run_step
from twinvox.recipe.vectors import GIVEN
from twinvox.serving import model_folder
from twinvox.workflow.digests import digest_of


def main(step: Step) -> None:
    table, model, outputs = step.settings.content, step.settings.model, []
    dimensions = model_folder.read_description(model)["dimensions"] if model else None
    for group in groups_of(step.exp):
        utterances = read_utterances(step.exp, group)
        dimensions = dimensions or read_vectors(utterances[:1], table).shape[1]
        settings = {"dimensions": dimensions, "durations": digest_of({u.id: u.seconds for u in utterances})}
        output = step.output(f"ivectors/{GIVEN}/{group}", [f"data/{group}/audio.key"], settings, f"ivectors/{GIVEN}")
        if step.needs(output):
            with ShardWriter(output.work, 1) as writer:
                for utterance, vector in zip(utterances, read_vectors(utterances, table, dimensions), strict=True):
                    writer.array((group, utterance.id), "ivector", vector)
                    if utterance.seconds:
                        writer.line((group, utterance.id), "utt2dur", utterance.seconds)
            outputs.append(output)
    for output in outputs:
        merge(output, 1)
        output.commit()


if __name__ == "__main__":
    run_step(0, "reading the embeddings", main)
