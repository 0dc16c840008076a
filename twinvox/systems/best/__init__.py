"""The preferred system, which is put together on the development trials. docs/best.md gives the reasons."""

from twinvox.backend.development import Development
from twinvox.backend.options import Options
from twinvox.backend.scorers.pooled import Pooled
from twinvox.systems.best.from_cosine import depart_from_cosine
from twinvox.systems.best.on_ivectors import fuse_on_ivectors
from twinvox.systems.system import Choice


def tune_best(development: Development, options: Options) -> Choice:
    are_our_ivectors = options.extractor_is_ours or development.training.embeddings.supervectors is not None
    chosen = (fuse_on_ivectors if are_our_ivectors else depart_from_cosine)(development, options)
    return Choice(chosen.name, lambda training, options: Pooled(chosen.fit(training, options)))
