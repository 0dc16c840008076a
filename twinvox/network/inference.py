"""Run a network on many windows of features: those of one length together, while the caller prepares the next."""

import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import TypeVar

import numpy as np

from twinvox.arrays import Array
from twinvox.errors import InputError
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.network import engines
from twinvox.network.description import Description

BATCH_FRAMES = 1000  # a larger batch leaves the cache, and is no faster
GROUP_FRAMES = 8000  # of one length are run in a row, as every change of length costs time
GROUPS_IN_FLIGHT = 2  # for each worker
MOST_WORKERS = 8  # a short window is too little work to share among threads, so several run at once
WORTH_COMPILING_FRAMES = 30_000
SHORTEST_COMPILED_FRAMES = 298  # the shortest that stage 5 tries; OpenVINO cannot run CAM++ on 2 s
Name = TypeVar("Name")


def is_common_length(frames: int) -> bool:
    """A whole number of seconds, which is 100 N or 100 N - 2 frames. Only these few lengths repay their compiling."""
    return frames >= SHORTEST_COMPILED_FRAMES and -frames % FRAMES_PER_SECOND in (0, 2)


def _groups(windows: Iterable[tuple[Name, Array]]) -> Iterator[list[tuple[Name, Array]]]:
    waiting = defaultdict(list)
    for name, features in windows:
        frames = len(features)
        waiting[frames].append((name, features))
        if not is_common_length(frames) or frames * len(waiting[frames]) >= GROUP_FRAMES:
            yield waiting.pop(frames)
    yield from waiting.values()


def in_batches(engine: engines.Engine, windows: Sequence[Array], size: int) -> Array:
    """The last batch is filled up, so that the engine meets one shape for each length."""
    filled = [*windows, *[windows[-1]] * (-len(windows) % size)]
    batches = [engine(np.array(filled[first : first + size])) for first in range(0, len(filled), size)]
    return np.concatenate(batches)[: len(windows)]


def batch_size(description: Description, frames: int) -> int:
    return max(1, BATCH_FRAMES // frames) if description.takes_batches else 1


def _named(names: Sequence[Name], vectors: Array) -> list[tuple[Name, Array]]:
    if not np.isfinite(vectors).all():
        raise InputError("the network gave NaN or infinity. Export it again, in float32.")
    return list(zip(names, vectors.astype(np.float32), strict=True))


class Inference:
    """`precision` is what the compiled engine was shown to be right in; None keeps to the interpreted one."""

    def __init__(self, onnx: bytes, description: Description, precision: str | None, threads: int) -> None:
        self._description, self._precision = description, precision
        self._network = onnx, description.output, threads
        self._workers = min(threads, MOST_WORKERS)
        self._common_frames = 0
        self._turn = threading.Lock()  # a server's threads may share a model

    @cached_property
    def _interpreted(self) -> engines.Engine:
        return engines.interpreted(*self._network)

    @cached_property
    def _is_reduced(self) -> bool:
        return self._precision == engines.BFLOAT16 and engines.has_bfloat16()

    @cached_property
    def _compiled(self) -> engines.Engine:
        return engines.compiled(*self._network, engines.BFLOAT16 if self._is_reduced else engines.FLOAT32)

    def _takes_compiled(self, windows: Sequence[Array]) -> bool:
        """In float32 the engines agree, so a short job need not compile. In bfloat16 the length alone decides."""
        if not (self._precision and is_common_length(len(windows[0]))):
            return False
        self._common_frames += sum(map(len, windows))
        return self._is_reduced or self._common_frames > WORTH_COMPILING_FRAMES

    def _run(self, group: list[tuple[Name, Array]]) -> list[tuple[Name, Array]]:
        names, windows = zip(*group, strict=True)
        with self._turn:
            if self._takes_compiled(windows):
                vectors = in_batches(self._compiled, windows, batch_size(self._description, len(windows[0])))
                return _named(names, vectors)
            engine = self._interpreted
        return _named(names, in_batches(engine, windows, 1))  # this one takes several callers at once

    def __call__(self, windows: Iterable[tuple[Name, Array]]) -> Iterator[tuple[Name, Array]]:
        """Each window's vector, in any order. `windows` is drawn on the caller's thread."""
        in_flight = deque[Future[list[tuple[Name, Array]]]]()
        with ThreadPoolExecutor(self._workers) as workers:
            for group in _groups(windows):
                in_flight.append(workers.submit(self._run, group))
                if len(in_flight) > GROUPS_IN_FLIGHT * self._workers:
                    yield from in_flight.popleft().result()
            for future in in_flight:
                yield from future.result()
