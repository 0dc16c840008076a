"""The cosine of supervectors, with what the training voices have in common turned down.

A direction that training supervectors share holds words, channels and broad kinds of voice more than one speaker.
With far more dimensions than there are reference pieces R, whitening is done on inner products (Woodbury's identity):

    ⟨a, b⟩ - (Ra)ᵀ (R Rᵀ + S)⁻¹ (Rb)

S says how much of each direction stays. Ra also gives the scores against those pieces, which makes S-norm cheap.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from twinvox.arrays import Array, compiled
from twinvox.backend import sides
from twinvox.backend.options import Options
from twinvox.backend.reliability import UNLIMITED, Reliability
from twinvox.backend.samples import whitening_pieces
from twinvox.backend.scorer import Saved, Scorer
from twinvox.backend.snorm import Measured, s_norm
from twinvox.data.embeddings import Embeddings, LazyRows
from twinvox.data.training import Training
from twinvox.errors import UnsupportedError
from twinvox.groups import number
from twinvox.ivector.supervector import LEVELS_PER_DEVIATION
from twinvox.threads import side_by_side

ROWS_AT_ONCE = 128  # each takes a quarter of a megabyte; these stay below what malloc hands back to the system
WITHIN_KEPT, BETWEEN_KEPT = 0.4, 1.5  # S, for unit vectors: within one speaker's pieces, and along their mean
QUIET_POWER = 0.4 * LEVELS_PER_DEVIATION**2  # a Gaussian whose mean square is far below this is not raised


@compiled
def _even_out(levels: Array, out: Array) -> None:
    """Both are (rows, gaussians, width)."""
    for row in range(len(levels)):
        for c in range(levels.shape[1]):
            given, evened, squares = levels[row, c], out[row, c], np.float32(0)
            for d in range(len(given)):
                evened[d] = given[d]
                squares += evened[d] * evened[d]
            scale = np.float32(1) / np.sqrt(squares / np.float32(len(given)) + np.float32(QUIET_POWER))
            for d in range(len(given)):
                evened[d] *= scale


def evened(supervectors: Array | LazyRows, gaussians: int) -> Array:
    """Each Gaussian's part at about one length, so that no few odd sounds decide a score."""
    levels = np.asarray(supervectors).reshape(len(supervectors), gaussians, -1)
    _even_out(levels, out := np.empty(levels.shape, np.float32))
    return out.reshape(len(out), -1)


def _kept(speakers: Array) -> Array:
    """S."""
    to_speaker_means = (speakers[:, None] == speakers) / np.bincount(speakers)[speakers]
    return WITHIN_KEPT * (np.eye(len(speakers)) - to_speaker_means) + BETWEEN_KEPT * to_speaker_means


@dataclass(frozen=True)
class Whitened:
    """Supervectors whose whitening is implied, not written out."""

    supervectors: Array | LazyRows
    products: Array  # Ra
    lengths: Array  # once whitened


@dataclass(frozen=True)
class WhitenedCosine(Scorer):
    kind = "whitened-supervector-cosine"

    reference: Array  # R, as stored: (pieces, dimensions) int8
    gaussians: int
    inverse: Array  # (R Rᵀ + S)⁻¹
    to_cosines: Array  # from Ra to the whitened inner products with the reference pieces, over their lengths
    reliability: Reliability

    @classmethod
    def fit(cls, training: Training, options: Options, reliability: Reliability = UNLIMITED) -> Self:
        pieces = whitening_pieces(training)
        if pieces.embeddings.supervectors is None:
            raise UnsupportedError("it needs supervectors, which only the i-vector extractor gives")
        reference = evened(levels := np.asarray(pieces.embeddings.supervectors), options.gaussians)
        gram = (reference @ reference.T).astype(float)
        lengths = np.sqrt(np.maximum(gram.diagonal(), 1e-6))
        inverse = np.zeros_like(gram)
        if "nap" not in options.without:
            inverse = np.linalg.inv(gram + lengths[:, None] * _kept(number(pieces.speakers)) * lengths)
        left = np.eye(len(gram)) - inverse @ gram
        to_cosines = left / np.sqrt(np.maximum(np.vecdot(gram, left.T), 1e-6))
        scorer = cls(levels, options.gaussians, inverse.astype(np.float32), to_cosines.astype(np.float32), reliability)
        vars(scorer)["_reference"] = reference  # it need not be evened again
        return scorer

    @cached_property
    def _reference(self) -> Array:
        return evened(self.reference, self.gaussians)

    @property
    def reads_supervectors(self) -> bool:
        return True

    def get_ready(self) -> None:
        _ = self._reference

    def prepare(self, embeddings: Embeddings) -> Whitened:
        """Takes one row a model; `Pooled` sees to that."""
        supervectors = embeddings.supervectors
        assert supervectors is not None
        runs = [supervectors[rows] for rows in sides.slices(len(embeddings), ROWS_AT_ONCE)]
        products, squares = sides.join([*side_by_side(self._measure, runs)])
        return Whitened(supervectors, products, self.reliability.lengths(squares, embeddings.seconds))

    def _measure(self, supervectors: Array | LazyRows) -> tuple[Array, Array]:
        """Ra, and the whitened ⟨a, a⟩."""
        rows = evened(supervectors, self.gaussians)
        products = rows @ self._reference.T
        return products, np.vecdot(rows, rows) - np.vecdot(products @ self.inverse, products)

    def score(self, enrol: Whitened, test: Whitened) -> Array:
        models = evened(enrol.supervectors, self.gaussians)
        runs = [test.supervectors[rows] for rows in sides.slices(len(test.lengths), ROWS_AT_ONCE)]
        plain = np.hstack([*side_by_side(lambda run: models @ evened(run, self.gaussians).T, runs)])
        return (plain - enrol.products @ self.inverse @ test.products.T) / enrol.lengths[:, None] / test.lengths

    def against_reference(self, side: Whitened) -> Array:
        """(rows, pieces): what `score` would give."""
        return side.products @ self.to_cosines / side.lengths[:, None]

    def save(self) -> Saved:
        arrays = {"inverse": self.inverse, "to_cosines": self.to_cosines}
        arrays["reference"] = self.reference.reshape(len(self.reference), self.gaussians, -1)
        arrays["reliability"] = self.reliability.save()
        return Saved(arrays)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        arrays, (pieces, gaussians, _) = saved.arrays, saved.arrays["reference"].shape
        reference, reliability = arrays["reference"].reshape(pieces, -1), Reliability(*arrays["reliability"])
        return cls(reference, gaussians, arrays["inverse"], arrays["to_cosines"], reliability)


@dataclass(frozen=True)
class ReferenceNormalised(Scorer):
    """S-norm, with the reference pieces as its cohort."""

    kind = "reference-normalised"

    scorer: WhitenedCosine

    @property
    def is_normalised(self) -> bool:
        return True

    def prepare(self, embeddings: Embeddings) -> Measured:
        side = self.scorer.prepare(embeddings)
        return Measured.of(side, self.scorer.against_reference(side))

    def score(self, enrol: Measured, test: Measured) -> Array:
        return s_norm(self.scorer.score(enrol.side, test.side), enrol, test)

    def save(self) -> Saved:
        return Saved(parts=[self.scorer])

    @classmethod
    def load(cls, saved: Saved) -> Self:
        (scorer,) = saved.parts
        assert isinstance(scorer, WhitenedCosine)
        return cls(scorer)
