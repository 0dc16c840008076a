"""The embeddings under ivectors/: ivector.scp, utt2dur and supervector.scp for each set."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from twinvox.data.embeddings import Embedding, Embeddings, LazyRows
from twinvox.data.training import Training
from twinvox.data.uses import labels_of
from twinvox.io.shards import Key, ShardWriter, Table, read_text_table
from twinvox.recipe.data_folder import read_sides
from twinvox.recipe.extraction.interface import TrainingExtraction


def write_embedding(writer: ShardWriter, key: Key, embedding: Embedding, with_supervector: bool = False) -> None:
    writer.array(key, "ivector", embedding.vector)
    if not np.isnan(embedding.seconds):
        writer.line(key, "utt2dur", embedding.seconds)
    if with_supervector and embedding.supervector is not None:
        writer.array(key, "supervector", embedding.supervector[None])


def load_embeddings(folder: Path, keys: Sequence[Key]) -> Embeddings:
    """Supervectors stay on disk until they are needed. Of the training cuts, only some have one."""
    vectors, supervectors = Table(folder, "ivector"), Table(folder, "supervector")
    durations = {name: read_text_table(folder / name / "utt2dur") for name in {name for name, _ in keys}}
    seconds = np.array([float(durations[name].get(key, "nan")) for name, key in keys])
    lazy = None
    if any(supervectors.index(name) for name in durations):
        lazy = LazyRows.of([functools.partial(supervectors.__getitem__, key) for key in keys])
    return Embeddings(np.array([vectors[key] for key in keys]), seconds, lazy)


def load_set(folder: Path, name: str) -> tuple[Embeddings, dict[str, int]]:
    """A set's embeddings, and the row of each id."""
    ids = list(Table(folder, "ivector").index(name))
    return load_embeddings(folder, [(name, key) for key in ids]), {key: row for row, key in enumerate(ids)}


def load_training(extraction: TrainingExtraction, short_duration: float) -> tuple[Training, list[str]]:
    """With the short cuts of that one duration; and the id of each row. Empty if the run has no training lists."""
    if not extraction.settings.has_training:
        return Training.of(Embeddings(np.zeros((0, 0)), np.zeros(0)), labels_of([], {})), []
    folder = extraction.exp / extraction.folder
    heard = Table(folder, "ivector")
    uses = [use for use in extraction.uses(short_duration) if use.cut.key in heard]
    embeddings = load_embeddings(folder, [use.cut.key for use in uses])
    return Training.of(embeddings, labels_of(uses, read_sides(extraction.exp))), [use.cut.id for use in uses]
