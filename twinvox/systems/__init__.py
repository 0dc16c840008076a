"""The systems. Each is a declaration: which vectors and labels, whether to transform them, and which scorer.

A scorer is a module in this package with two functions; any such module can be named in --systems:

    fit(training: Training, options: Options) -> Parameters
    score(parameters: Parameters, enrol: Embeddings, test: Embeddings) -> Array  # (models, tests)
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.transforms import TransformOptions, apply_transforms, fit_transforms
from twinvox.data.embeddings import UNLABELLED, Embeddings, Labels, Training
from twinvox.errors import InputError, UnsupportedError

Parameters = dict[str, Array]
TECHNIQUES = ("cross-fitting", "full-covariance", "shrinkage", "snorm", "supervector", "nap", "linking", "durations")


@dataclass(frozen=True)
class Options:
    transforms: TransformOptions = field(default_factory=TransformOptions)
    plda_dim: int = 0  # 0 for full rank
    plda_iters: int = 10
    without: tuple[str, ...] = ()  # those of `best`'s TECHNIQUES to switch off
    note: Callable[[str], None] = lambda _: None


@dataclass(frozen=True)
class System:
    scorer: str
    labels: str = "global"  # or "local"; "pooled" needs both kinds; "any" takes what there is
    branches: tuple[str, ...] = ("long",)  # the kinds of vector that train the scorer; none for all
    transformed: bool = True
    extractor: str = "standard"

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f"twinvox.systems.{self.scorer}")

    def view(self, embeddings: Embeddings, labels: Labels) -> Training:
        """The training set under this system's labels. A local-label system sees no global label from here on."""
        if self.labels == "local":
            labels = replace(labels, speaker=np.full_like(labels.speaker, UNLABELLED))
        has_global, has_local = labels.speaker != UNLABELLED, labels.local != UNLABELLED
        if self.labels in ("local", "pooled") and not has_local.any():
            raise UnsupportedError("it needs --local-train")
        if self.labels in ("global", "pooled") and not has_global.any():
            raise UnsupportedError("it needs speaker labels, from --train")
        classes = {"global": labels.speaker, "local": labels.local, "pooled": labels.pooled}.get(
            self.labels, np.where(has_global, labels.speaker, labels.pooled)
        )
        branches = np.full(len(classes), -1)
        for branch, kind in enumerate(self.branches):
            branches[labels.kind == kind] = branch
            if not np.any((branches == branch) & (classes != UNLABELLED)):
                raise UnsupportedError("it needs both long utterances and short cuts (with --vectors, in utt2dur)")
        return Training(embeddings, labels, classes, branches).take(classes != UNLABELLED)

    def fit_transforms(self, training: Training, options: Options) -> Parameters:
        """Always on the long vectors: in the twin paper only PLDA's training vectors change from system to system."""
        if not self.transformed:
            return {}
        long = training.take(training.labels.kind == "long")
        return fit_transforms(long.embeddings.vectors, long.classes, options.transforms, options.note)

    def fit_scorer(self, training: Training, transform: Parameters, options: Options) -> Parameters:
        training = training.take(training.branches >= 0) if self.branches else training
        return self.module.fit(training.with_vectors(apply_transforms(transform, training.embeddings.vectors)), options)

    def fit(self, training: Training, options: Options) -> "Fitted":
        transform = self.fit_transforms(training, options)
        return Fitted(self, transform, self.fit_scorer(training, transform, options))


@dataclass(frozen=True)
class Fitted:
    system: System
    transform: Parameters
    parameters: Parameters

    def score(self, enrol: Embeddings, test: Embeddings) -> Array:
        enrol, test = (replace(side, vectors=apply_transforms(self.transform, side.vectors)) for side in (enrol, test))
        return self.system.module.score(self.parameters, enrol, test)


BUILT_IN = {
    "cosine": System("cosine", labels="any", transformed=False),
    "plda": System("plda"),
    "plda-short": System("plda", branches=("short",)),
    "twin": System("plda", branches=("long", "short")),
    "plda-local": System("plda", labels="local"),
    "plda-pooled": System("plda", labels="pooled"),
    "best": System("best", labels="any", branches=(), transformed=False, extractor="best"),
}


def find_system(name: str) -> System:
    if name in BUILT_IN:
        return BUILT_IN[name]
    scorer = name.replace("-", "_")
    if scorer.isidentifier() and scorer[0] != "_" and Path(__file__).with_name(f"{scorer}.py").is_file():
        return System(scorer)
    raise InputError(
        f"there is no system '{name}'. Choose from {', '.join(BUILT_IN)}, or add twinvox/systems/{scorer}.py."
    )
