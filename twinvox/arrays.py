"""The array type of the library, and the decorator for its few compiled loops."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar

from numpy.typing import NDArray

Array = NDArray[Any]
LANES = 8  # floats in a vector register; a compiled loop over a multiple of this has no slow remainder
P = ParamSpec("P")
R = TypeVar("R")


def _dispatcher(loop: Callable[P, R]) -> Callable[P, R]:
    import numba

    dispatcher = numba.njit(loop, nogil=True, fastmath=True, error_model="numpy")
    with suppress(RuntimeError):  # neither the package nor a home folder can be written; it is compiled each time
        dispatcher.enable_caching()
    return dispatcher


def compiled(loop: Callable[P, R]) -> Callable[P, R]:
    """Compile with numba at the first call, so that a process which never calls it never imports numba."""
    machine_code = functools.cache(lambda: _dispatcher(loop))

    @functools.wraps(loop)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return machine_code()(*args, **kwargs)

    return call


@compiled
def load_compiler() -> None:
    """Does nothing, but like any first call it loads numba."""
