"""A scorer behind the signed square root of each dimension, so that a few large values do not decide a score."""

from dataclasses import replace

import numpy as np

from twinvox.backend.options import Options
from twinvox.backend.scorer import Fit, Preprocessed
from twinvox.data.embeddings import Embeddings
from twinvox.data.training import Training


class Compressed(Preprocessed):
    kind = "compressed"

    @staticmethod
    def change(embeddings: Embeddings) -> Embeddings:
        return replace(embeddings, vectors=np.copysign(np.sqrt(np.abs(embeddings.vectors)), embeddings.vectors))


def compressed(fit: Fit) -> Fit:
    def fit_on_roots(training: Training, options: Options) -> Compressed:
        return Compressed(fit(replace(training, embeddings=Compressed.change(training.embeddings)), options))

    return fit_on_roots
