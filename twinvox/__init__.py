"""Speaker verification on short utterances and cheap labels. docs/python.md describes this API."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from twinvox.errors import InputError
    from twinvox.serving.model import Embedding, Model, load
    from twinvox.serving.verdict import Rule, Verdict
    from twinvox.systems.notebook import Backend, fit

__all__ = ["Backend", "Embedding", "InputError", "Model", "Rule", "Verdict", "fit", "load"]


def __getattr__(name: str) -> Any:
    """Imported at first use: every job of the recipe imports this package, and few need these."""
    for module in ("errors", "serving.verdict", "serving.model", "systems.notebook") if name in __all__ else ():
        if hasattr(found := importlib.import_module(f"twinvox.{module}"), name):
            return getattr(found, name)
    raise AttributeError(f"module 'twinvox' has no attribute '{name}'")
