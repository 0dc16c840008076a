"""The systems that --systems can name. Each is one line, which composes the scorers of twinvox/backend/scorers/."""

from collections.abc import Iterable

from twinvox.backend import scorers
from twinvox.backend.options import Options
from twinvox.backend.scorers.cosine import raw_cosine
from twinvox.backend.scorers.plda import plda
from twinvox.errors import InputError
from twinvox.systems.best import tune_best
from twinvox.systems.labelling import by_global_labels, by_local_labels, by_pooled_labels
from twinvox.systems.system import System, Tuned

__all__ = ["SYSTEMS", "Options", "System", "find_system", "slowest_first"]

EM = ("plda_dim", "plda_iters", "plda_training", "plda_has_snorm")
SYSTEMS = {
    "cosine-raw": System(raw_cosine, settings=(), needs_training=False),
    "cosine": System(scorers.basic("cosine").fit, settings=()),
    "plda": System(plda("long"), by_global_labels, transformed=True, settings=EM),
    "plda-short": System(plda("short"), by_global_labels, transformed=True, settings=EM),
    "twin": System(plda("long", "short"), by_global_labels, transformed=True, settings=EM),
    "plda-local": System(plda("long"), by_local_labels, transformed=True, settings=EM),
    "plda-pooled": System(plda("long"), by_pooled_labels, transformed=True, settings=EM),
    "best": System(Tuned(tune_best), settings=("without",), version=7, preferred=True),
}


def find_system(name: str) -> System:
    if name not in SYSTEMS:
        raise InputError(
            f"there is no system '{name}'. Choose from {', '.join(SYSTEMS)}, or add it in twinvox/systems/__init__.py."
        )
    return SYSTEMS[name]


def slowest_first(names: Iterable[str]) -> list[str]:
    """Tuned systems take longest, so the others are run beside them. A stored model's system may be of any name."""
    return sorted(names, key=lambda name: not (name in SYSTEMS and SYSTEMS[name].is_tuned))
