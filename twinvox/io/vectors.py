"""Ready embeddings, from a Kaldi scp or a NumPy .npz."""

import os
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import tee
from pathlib import Path

import numpy as np

from twinvox import limits
from twinvox.arrays import Array
from twinvox.errors import Faults, InputError
from twinvox.io import ark
from twinvox.io.audio import SUFFIXES
from twinvox.io.datadir import Utterance, npz_member
from twinvox.io.sources import Stream
from twinvox.io.text import normal_id

VECTOR_FILE_BYTES = 1024 + 32 * limits.VECTOR_DIMENSIONS  # even as text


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


def _from_npz(utterances: Iterable[Utterance]) -> Iterator[Array | None]:
    with ExitStack() as open_files:
        archives = {}
        for path, name in map(npz_member, utterances):
            with _npz_errors(path):
                if path not in archives:
                    zipped = open_files.enter_context(zipfile.ZipFile(path))
                    if any(member.file_size > VECTOR_FILE_BYTES for member in zipped.infolist()):
                        raise InputError(
                            f"{path} holds an array too large to be one vector. "
                            "For one matrix with a file of labels, use utils/import_matrix.py."
                        )
                    archives[path] = zipped, {normal_id(key.removesuffix(".npy")): key for key in zipped.namelist()}
                zipped, keys = archives[path]
                yield np.lib.format.read_array(zipped.open(keys[name])) if name in keys else None


def each_vector(
    utterances: Iterable[Utterance], table: str, dimensions: int | None = None
) -> Iterator[tuple[Utterance, Array]]:
    """`table` is the name of the scp or .npz that the utterances were read with. The faults come at the end."""
    reader, faults, (listed, to_read) = ark.Reader(), Faults(), tee(utterances)
    from_scp = (reader.read(utterance.entry, utterance.folder) for utterance in to_read)
    for utterance, values in zip(listed, _from_npz(to_read) if table.endswith(".npz") else from_scp, strict=True):
        try:
            if values is None:
                raise ValueError("is missing. Add it, or remove it from utt2spk")
            dimensions = len(vector := as_vector(values, dimensions))
            yield utterance, vector
        except ValueError as error:
            faults.append(f"{utterance.entry}: the vector of '{utterance.id}' {error}.")
    faults.raise_any()


def read_vectors(utterances: Iterable[Utterance], table: str, dimensions: int | None = None) -> Array:
    """(utterances, dimensions)"""
    return np.array([vector for _, vector in each_vector(utterances, table, dimensions)])


def is_npy(path: str | Path) -> bool:
    with open(path, "rb") as file:
        return file.read(len(np.lib.format.MAGIC_PREFIX)) == np.lib.format.MAGIC_PREFIX


def read_vector_stream(stream: Stream) -> Array:
    with tempfile.NamedTemporaryFile() as copy:
        copy.write(stream.file.read(VECTOR_FILE_BYTES))
        copy.flush()
        try:
            return np.array(read_vector_file(copy.name))
        except InputError as error:
            raise InputError(str(error).replace(copy.name, stream.name)) from None


def read_vector_file(name: str) -> Array:
    """FILE.npy, or FILE.ark:OFFSET as an scp lists it, or a file that holds one Kaldi vector."""
    if Path(name).suffix.lower() in SUFFIXES:
        raise InputError(
            f"{name} is audio, and this model takes ready vectors. Give your extractor's .npy or ark entry."
        )
    if not (name.lower().endswith(".npy") or (os.path.isfile(name) and is_npy(name))):
        return ark.read(name, Path())
    try:
        return np.lib.format.open_memmap(name, "r")
    except ValueError as error:
        raise InputError(f"{name}: {error}. Write it with numpy.save.") from None
