"""Share the cores between BLAS and our own threads."""

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, TypeVar

import scipy
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@functools.cache
def _blas() -> ThreadpoolController:
    _ = scipy.linalg  # it brings a BLAS of its own, which has to be loaded to be found
    return ThreadpoolController().select(user_api="blas")


class _QuietBlas:
    """BLAS's idle threads spin, and take the cores from a network or from our own threads.

    The limit is the whole process's, so it lasts from the first caller's entry to the last one's exit.
    """

    def __init__(self) -> None:
        self._lock, self._callers, self._threads = threading.Lock(), 0, 1
        self._limit: Any = None

    def __enter__(self) -> int:
        """Returns the number of threads that BLAS had."""
        with self._lock:
            if not self._callers:
                self._threads = min((library["num_threads"] for library in _blas().info()), default=1)
                self._limit = _blas().limit(limits=1)
            self._callers += 1
            return self._threads

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limit.restore_original_limits()


quiet_blas = _QuietBlas()


_interrupted = threading.Event()  # Ctrl-C reaches the main thread alone, and an item may have items of its own


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item], at_most: int = 4) -> Iterator[Result]:
    """Each item's result, in order. They take the threads of BLAS, which gain it little on a few hundred rows."""

    def unless_interrupted(item: Item) -> Result:
        if _interrupted.is_set():
            raise CancelledError
        return work(item)

    if len(items) < 2 or at_most < 2:
        yield from map(work, items)
        return
    with quiet_blas as threads, ThreadPoolExecutor(min(threads, at_most)) as pool:
        try:
            yield from pool.map(unless_interrupted, items)
        except KeyboardInterrupt:
            _interrupted.set()
            try:
                pool.shutdown()
            finally:
                _interrupted.clear()
            raise
