"""Independent pieces of numerical work, side by side."""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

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
