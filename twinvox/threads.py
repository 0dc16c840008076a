"""Share the cores between BLAS and our own threads."""

import functools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The items share out the threads that BLAS may use, which gain it little on matrices of a few hundred rows."""
    threads = min((library["num_threads"] for library in _blas().info()), default=1)
    if (workers := min(threads, len(items))) < 2:
        return [work(item) for item in items]
    with _blas().limit(limits=threads // workers), ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, items))


class _QuietBlas:
    """BLAS's idle threads spin, and take the cores from a network that runs between small products.

    The limit is the whole process's, so it lasts from the first caller's entry to the last one's exit.
    """

    def __init__(self) -> None:
        self._lock, self._callers = threading.Lock(), 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            self._limit = self._limit if self._callers else _blas().limit(limits=1)
            self._callers += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limit.restore_original_limits()


quiet_blas = _QuietBlas()
