"""What the steps that train and run extractors share: statistics streamed from disk, and where extractors are kept."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from twinvox.io import ark
from twinvox.ivector.stats import Stats, batches
from twinvox.ivector.total_variability import Extractor
from twinvox.ivector.ubm import Ubm
from twinvox.recipe.settings import Settings
from twinvox.recipe.shards import Table
from twinvox.systems import find_system
from twinvox.workflow.experiment import Experiment


def stream_stats(exp: Experiment, ubm: Ubm, utterances: Iterable[Sequence[Sequence[str]]]) -> Iterator[Stats]:
    """Each utterance is the keys of its parts. Rebuilding statistics from posteriors is cheaper than storing them."""
    feats, posteriors = Table(exp / "feats", "feats"), Table(exp / "ali", "post")
    return batches(ubm, (((feats[key], posteriors[key]) for key in keys) for keys in utterances))


def load_extractor(paths: Sequence[str], ubm: Ubm) -> Extractor:
    """From archives that between them hold the loadings and, for best's extractor, the precisions."""
    arrays = {name: array for path in paths for name, array in ark.read_arrays(Path(path)).items()}
    return Extractor(gaussians=len(ubm.weights), **arrays)


def system_names(settings: Settings, has_trials: bool) -> tuple[str, ...]:
    """A model holds only `best`. With no trials, `best` is what lays out the held-out ones."""
    if settings.model:
        return ("best",)
    return settings.systems if has_trials else tuple(dict.fromkeys([*settings.systems, "best"]))


def extractors_used(settings: Settings, has_trials: bool) -> list[str]:
    return sorted({find_system(name).extractor for name in system_names(settings, has_trials)})
