"""Synthetic vectors as a data directory for --vectors."""

from pathlib import Path

import numpy as np

from synthetic.conversations import Sample
from twinvox.io import ark
from twinvox.io.tables import write_tables


def write_sample(folder: Path, sample: Sample) -> list[str]:
    """Returns the utterances' ids. Their table is vectors.scp."""
    names = [f"{folder.name}{number:06d}" for number in range(len(sample.vectors))]
    folder.mkdir()
    with ark.ArkWriter(folder / "vectors.ark") as archive:
        rows = zip(names, sample.vectors.astype(np.float32), strict=True)
        places = {name: f"{folder}/{archive.write(name, vector)}" for name, vector in rows}
    speakers = {name: f"{folder.name}-{speaker}" for name, speaker in zip(names, sample.speakers, strict=True)}
    write_tables(folder, {"vectors.scp": places, "utt2spk": speakers})
    return names
