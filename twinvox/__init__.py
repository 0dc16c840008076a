"""Speaker verification on short utterances and cheap labels. docs/python.md describes this API."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from twinvox import systems
    from twinvox.data.embeddings import Embedding
    from twinvox.diarization.named_turns import Diarization
    from twinvox.errors import InputError
    from twinvox.evaluation.figures import Metrics, metrics
    from twinvox.evaluation.turn_errors import TurnErrors, turn_errors
    from twinvox.io.rttm import Turn
    from twinvox.serving.model import Model
    from twinvox.serving.model_folder import load
    from twinvox.serving.notebook import Backend, fit
    from twinvox.serving.store import Identification, Store
    from twinvox.serving.verdict import Rule, Verdict

__version__ = "0.2.0"
__all__ = [
    "Backend",
    "Diarization",
    "Embedding",
    "Identification",
    "InputError",
    "Metrics",
    "Model",
    "Rule",
    "Store",
    "Turn",
    "TurnErrors",
    "Verdict",
    "fit",
    "load",
    "metrics",
    "systems",
    "turn_errors",
]
_HOMES = {
    "Backend": "serving.notebook",
    "Diarization": "diarization.named_turns",
    "Embedding": "data.embeddings",
    "Identification": "serving.store",
    "InputError": "errors",
    "Metrics": "evaluation.figures",
    "Model": "serving.model",
    "Rule": "serving.verdict",
    "Store": "serving.store",
    "Turn": "io.rttm",
    "TurnErrors": "evaluation.turn_errors",
    "Verdict": "serving.verdict",
    "fit": "serving.notebook",
    "load": "serving.model_folder",
    "metrics": "evaluation.figures",
    "turn_errors": "evaluation.turn_errors",
}


def __getattr__(name: str) -> Any:
    """Imported at first use: every job of the recipe imports this package, and few need these."""
    if name == "systems":
        return importlib.import_module("twinvox.systems")
    if name in _HOMES:
        return getattr(importlib.import_module(f"twinvox.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'twinvox' has no attribute '{name}'")
