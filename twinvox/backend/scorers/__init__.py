"""The scorers, one file each. Any file here is found by the `kind` of the scorer that it defines."""

import functools
import importlib
import inspect
import pkgutil

from twinvox.backend.scorer import BasicScorer, Scorer


@functools.cache
def kinds() -> dict[str, type[Scorer]]:
    modules = [importlib.import_module(found.name) for found in pkgutil.iter_modules(__path__, f"{__name__}.")]
    classes = [value for module in modules for _, value in inspect.getmembers(module, inspect.isclass)]
    return {value.kind: value for value in classes if issubclass(value, Scorer) and not inspect.isabstract(value)}


def basic(kind: str) -> type[BasicScorer]:
    found = kinds()[kind]
    assert issubclass(found, BasicScorer)
    return found
