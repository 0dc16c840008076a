"""On our own i-vectors: shrunk PLDA plus the cosine of the supervectors, each S-normed."""

import functools

import numpy as np

from twinvox.backend.development import Development
from twinvox.backend.options import Options
from twinvox.backend.reliability import Reliability
from twinvox.backend.scorer import Fit
from twinvox.backend.scorers.fused import fused, scaled
from twinvox.backend.scorers.normalised import normalised
from twinvox.backend.scorers.whitened import ReferenceNormalised, WhitenedCosine
from twinvox.backend.transforms import length_norm
from twinvox.systems.best.shrunk_plda import choose_plda
from twinvox.systems.system import Choice

SUPERVECTOR_WEIGHT = 4.0  # against PLDA's 1
RELIABILITY_PAIRS = 1000


def measure_reliability(development: Development) -> Reliability:
    """From a sample of the target trials."""
    embeddings, targets = development.training.embeddings, development.trials.pairs[development.trials.target]
    assert embeddings.supervectors is not None
    pairs = targets[np.random.default_rng(0).permutation(len(targets))[:RELIABILITY_PAIRS]]
    cosines = [np.dot(*length_norm(np.asarray(embeddings.supervectors[pair], np.float32))) for pair in pairs]
    longest = float(np.quantile(embeddings.seconds[targets[:, 0]], 0.99))
    return Reliability.fit(np.array(cosines), embeddings.seconds[pairs], longest)


def _supervector_cosine(development: Development, options: Options) -> Fit:
    fit = functools.partial(WhitenedCosine.fit, reliability=measure_reliability(development))
    return scaled(fit) if "snorm" in options.without else lambda *given: ReferenceNormalised(fit(*given))


def fuse_on_ivectors(development: Development, options: Options) -> Choice:
    normalise = scaled if "snorm" in options.without else normalised
    plda = 1.0, choose_plda(development, options, normalise)
    if development.training.embeddings.supervectors is None or "supervector" in options.without:
        return Choice("shrunk PLDA", fused(plda))
    cosine = SUPERVECTOR_WEIGHT, _supervector_cosine(development, options)
    return Choice("shrunk PLDA plus the cosine of supervectors", fused(plda, cosine))
