"""The array type of the library, and the decorator for its few compiled loops."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from numpy.typing import NDArray

Array = NDArray[Any]
P = ParamSpec("P")
R = TypeVar("R")


def _dispatcher(loop: Callable[P, R]) -> Callable[P, R]:
    import numba
    from numba.core.caching import FunctionCache
    from numba.core.runtime import rtsys

    class QuickCache(FunctionCache):
        """numba's own cache loads the whole compiler first, which would cost every process a third of a second."""

        def load_overload(self, signature: Any, context: Any) -> Any:
            rtsys.initialize(context)
            return self._load_overload(signature, context)

    dispatcher = numba.njit(loop, nogil=True, fastmath=True, error_model="numpy")
    dispatcher._cache = QuickCache(loop)  # type: ignore[attr-defined]
    return dispatcher


def compiled(loop: Callable[P, R]) -> Callable[P, R]:
    """Compile with numba at the first call, so that a process which never calls it never imports numba."""
    machine_code = functools.cache(lambda: _dispatcher(loop))

    @functools.wraps(loop)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return machine_code()(*args, **kwargs)

    return call
