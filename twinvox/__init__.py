"""Speaker verification on short utterances and cheap labels. docs/python.md describes this API."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from twinvox import systems
    from twinvox.data.embeddings import Embedding
    from twinvox.errors import InputError
    from twinvox.serving.model import Model
    from twinvox.serving.model_folder import load
    from twinvox.serving.verdict import Rule, Verdict
    from twinvox.systems.notebook import Backend, fit

__all__ = ["Backend", "Embedding", "InputError", "Model", "Rule", "Verdict", "fit", "load", "systems"]
_HOMES = {
    "Backend": "systems.notebook",
    "Embedding": "data.embeddings",
    "InputError": "errors",
    "Model": "serving.model",
    "Rule": "serving.verdict",
    "Verdict": "serving.verdict",
    "fit": "systems.notebook",
    "load": "serving.model_folder",
}


def __getattr__(name: str) -> Any:
    """Imported at first use: every job of the recipe imports this package, and few need these."""
    if name == "systems":
        return importlib.import_module("twinvox.systems")
    if name in _HOMES:
        return getattr(importlib.import_module(f"twinvox.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'twinvox' has no attribute '{name}'")
