"""The array type of the library, and the decorator for its compiled loops."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, ParamSpec, TypeVar

from numpy.typing import NDArray

Array = NDArray[Any]
P = ParamSpec("P")
R = TypeVar("R")


class _Loop(Generic[P, R]):
    def __init__(self, loop: Callable[P, R]) -> None:
        self.as_written = loop

    @functools.cached_property
    def _dispatcher(self) -> Any:
        import numba

        import twinvox.lanes_lowering  # noqa: F401 - its import teaches numba

        dispatcher = numba.njit(self.as_written, nogil=True, fastmath=True, error_model="numpy")
        with suppress(RuntimeError):  # neither the package nor a home folder can be written; it is compiled each time
            dispatcher.enable_caching()
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        """numba asks for this when another loop calls this one."""
        return self._dispatcher._numba_type_

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._dispatcher(*args, **kwargs)


def compiled(loop: Callable[P, R]) -> _Loop[P, R]:
    """Compile with numba at the first call, so that a process which never calls it never imports numba.

    numba keeps the machine code until the loop's own file changes, so a loop may call only others of that file.
    """
    return _Loop(loop)


@compiled
def load_compiler() -> None:
    """Does nothing, but like any first call it loads numba."""
