"""Ready embeddings, from a Kaldi scp or a NumPy .npz."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from twinvox import limits
from twinvox.arrays import Array
from twinvox.errors import Faults, InputError
from twinvox.io import ark
from twinvox.io.audio import SUFFIXES
from twinvox.io.datadir import Utterance, npz_member
from twinvox.io.text import normal_id


def as_vector(values: Array, dimensions: int | None = None) -> Array:
    """Toolkits wrap a vector in axes of length 1. Raises ValueError with the cause and the mend."""
    vector = np.squeeze(values)
    if vector.dtype.kind not in "fiu" or vector.ndim != 1 or not 1 < len(vector) <= limits.VECTOR_DIMENSIONS:
        raise ValueError(
            f"has the shape {np.shape(values)}. Give one vector of 2 to {limits.VECTOR_DIMENSIONS} numbers"
        )
    if dimensions not in (None, len(vector)):
        raise ValueError(f"has {len(vector)} dimensions, not {dimensions}. Use one extractor for all")
    if not np.abs(vector).max() < 1e18:
        raise ValueError("holds NaN or infinity. Extract it again, or leave it out")
    return vector.astype(np.float32)


@contextmanager
def _npz_errors(path: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: {error}. Write it with numpy.savez(path, **{{id: vector}}).") from None


def _from_npz(utterances: Sequence[Utterance]) -> Iterator[Array | None]:
    with ExitStack() as open_files:
        archives = {}
        for path, name in map(npz_member, utterances):
            with _npz_errors(path):
                if path not in archives:
                    zipped = open_files.enter_context(zipfile.ZipFile(path))
                    if any(member.file_size > 1024 + 16 * limits.VECTOR_DIMENSIONS for member in zipped.infolist()):
                        raise ValueError("it holds an array too large to be one vector")
                    archives[path] = zipped, {normal_id(key.removesuffix(".npy")): key for key in zipped.namelist()}
                zipped, keys = archives[path]
                yield np.lib.format.read_array(zipped.open(keys[name])) if name in keys else None


def read_vectors(utterances: Sequence[Utterance], table: str, dimensions: int | None = None) -> Array:
    """(utterances, dimensions). `table` is the name of the scp or .npz that the utterances were read with."""
    reader = ark.Reader()
    from_scp = (reader.read(utterance.entry, utterance.folder) for utterance in utterances)
    found, faults, vectors = _from_npz(utterances) if table.endswith(".npz") else from_scp, Faults(), []
    for utterance, values in zip(utterances, found, strict=True):
        try:
            if values is None:
                raise ValueError("is missing. Add it, or remove it from utt2spk")
            vectors.append(as_vector(values, dimensions))
            dimensions = len(vectors[0])
        except ValueError as error:
            faults.append(f"{utterance.entry}: the vector of '{utterance.id}' {error}.")
    faults.raise_any()
    return np.array(vectors)


def read_vector_file(name: str) -> Array:
    """FILE.npy, or FILE.ark:OFFSET as an scp lists it, or a file that holds one Kaldi vector."""
    if Path(name).suffix.lower() in SUFFIXES:
        raise InputError(
            f"{name} is audio, and this model takes ready vectors. Give your extractor's .npy or ark entry."
        )
    if not name.lower().endswith(".npy"):
        return ark.read(name, Path())
    try:
        return np.lib.format.open_memmap(name, "r")
    except ValueError as error:
        raise InputError(f"{name}: {error}. Write it with numpy.save.") from None
