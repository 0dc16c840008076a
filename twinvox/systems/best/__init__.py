"""The preferred system, which is put together on the development trials. docs/best.md gives the reasons."""

from twinvox.backend.development import Development
from twinvox.backend.options import Options
from twinvox.backend.scorers.pooled import Pooled
from twinvox.systems.best.from_cosine import depart_from_cosine
from twinvox.systems.best.with_supervectors import fuse_with_supervectors
from twinvox.systems.system import Choice


def tune_best(development: Development, options: Options) -> Choice:
    has_supervectors = development.training.embeddings.supervectors is not None and "supervector" not in options.without
    chosen = (fuse_with_supervectors if has_supervectors else depart_from_cosine)(development, options)
    return Choice(chosen.name, lambda training, options: Pooled(chosen.fit(training, options)))
