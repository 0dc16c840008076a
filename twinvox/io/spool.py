"""One channel's samples as they are decoded: the first in memory, and the rest on disk."""

import bisect
import tempfile
from collections.abc import Iterator
from typing import IO

import numpy as np

from twinvox.arrays import Array

SAMPLE_BYTES = 4


class Spool:
    """The blocks are kept as they come, since a growing buffer copies them again and again."""

    def __init__(self, bytes_in_memory: int) -> None:
        self._room = bytes_in_memory // SAMPLE_BYTES
        self._blocks, self._bounds = list[Array](), [0]
        self._file: IO[bytes] | None = None
        self._length = 0

    def __del__(self) -> None:
        if self._file:
            self._file.close()

    def append(self, samples: Array) -> None:
        """They must not change afterwards."""
        samples = np.ascontiguousarray(samples, np.float32)
        self._length += len(samples)
        if self._length <= self._room:
            self._blocks.append(samples)
            self._bounds.append(self._length)
        else:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 - see __del__
            self._file.seek(0, 2)
            self._file.write(samples.data)

    def _pieces(self, first: int, stop: int) -> Iterator[Array]:
        for index in range(bisect.bisect_right(self._bounds, first) - 1, len(self._blocks)):
            if (start := self._bounds[index]) >= stop:
                return
            yield self._blocks[index][max(first - start, 0) : stop - start]
        if self._file and stop > (held := self._bounds[-1]):
            self._file.seek(SAMPLE_BYTES * (start := max(first, held)) - SAMPLE_BYTES * held)
            yield np.frombuffer(self._file.read(SAMPLE_BYTES * (stop - start)), np.float32)

    def read(self, span: slice) -> Array:
        first, stop, _ = span.indices(self._length)
        return np.concatenate([np.zeros(0, np.float32), *(self._pieces(first, stop) if stop > first else ())])
