"""The cosine of supervectors, with what the training voices have in common turned down.

A direction that training supervectors share holds words, channels and broad kinds of voice more than one speaker.
So does one along which simulated places move them. The reference R has a row for each of those, after its training
pieces. With far more dimensions than it has rows, whitening is done on inner products (Woodbury's identity):

    ⟨a, b⟩ - (Ra)ᵀ (R Rᵀ + S)⁻¹ (Rb)

S says how much of each direction stays. Ra also gives the scores against the pieces, which makes S-norm cheap.
"""

import functools
import operator
from collections.abc import Iterable, Iterator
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

ROWS_AT_ONCE, GAUSSIANS_AT_ONCE = 512, 32  # once evened, such a block stays in the cache
# S, for unit vectors: within one speaker's pieces, along their mean, and along a direction of places.
WITHIN_KEPT, BETWEEN_KEPT, PLACE_KEPT = 0.5, 1.0, 0.05
PLACE_LEVELS = LEVELS_PER_DEVIATION / 2  # the root mean square at which such a direction is stored
QUIET_POWER = 0.4 * LEVELS_PER_DEVIATION**2  # a Gaussian whose mean square is far below this is not raised


@compiled
def _even_out(levels: Array, first: int, count: int) -> Array:
    """So many Gaussians of `levels`, which is (rows, gaussians, width)."""
    out = np.empty((len(levels), count, levels.shape[2]), np.float32)
    for row in range(len(levels)):
        for c in range(count):
            given, evened, squares = levels[row, first + c], out[row, c], np.float32(0)
            for d in range(len(given)):
                evened[d] = given[d]
                squares += evened[d] * evened[d]
            scale = np.float32(1) / np.sqrt(squares / np.float32(len(given)) + np.float32(QUIET_POWER))
            for d in range(len(given)):
                evened[d] *= scale
    return out


def evened(supervectors: Array | LazyRows, gaussians: int) -> Iterator[Array]:
    """Each Gaussian's part at about one length, so that no few odd sounds decide a score. In blocks of columns."""
    levels = np.ascontiguousarray(supervectors).reshape(len(supervectors), gaussians, -1)
    for first in range(0, gaussians, GAUSSIANS_AT_ONCE):
        yield _even_out(levels, first, min(GAUSSIANS_AT_ONCE, gaussians - first)).reshape(len(levels), -1)


def _products(left: Iterable[Array], right: Iterable[Array]) -> Array:
    """Of each row with each, from their blocks of columns."""
    return functools.reduce(operator.iadd, (ours @ theirs.T for ours, theirs in zip(left, right, strict=True)))


def _runs(supervectors: Array | LazyRows) -> list[Array | LazyRows]:
    return [supervectors[rows] for rows in sides.slices(len(supervectors), ROWS_AT_ONCE)]


def _place_rows(training: Training, dimensions: int) -> Array:
    directions = np.zeros((0, dimensions)) if training.place_directions is None else training.place_directions
    return np.rint(directions * (PLACE_LEVELS * dimensions**0.5)).clip(-127, 127).astype(np.int8)


def _kept(speakers: Array, rows: int) -> Array:
    """S. `speakers` are those of the pieces."""
    pieces, kept = len(speakers), PLACE_KEPT * np.eye(rows)
    to_speaker_means = (speakers[:, None] == speakers) / np.bincount(speakers)[speakers]
    kept[:pieces, :pieces] = WITHIN_KEPT * (np.eye(pieces) - to_speaker_means) + BETWEEN_KEPT * to_speaker_means
    return kept


@dataclass(frozen=True)
class Whitened:
    """Supervectors whose whitening is implied, not written out."""

    supervectors: Array | LazyRows
    products: Array  # Ra
    lengths: Array  # once whitened


@dataclass(frozen=True)
class WhitenedCosine(Scorer):
    kind = "whitened-supervector-cosine"

    reference: Array  # R, as stored: (rows, dimensions) int8
    gaussians: int
    inverse: Array  # (R Rᵀ + S)⁻¹
    to_cosines: Array  # from Ra to the whitened inner products with the reference pieces, over their lengths
    reliability: Reliability

    @classmethod
    def fit(cls, training: Training, options: Options, reliability: Reliability = UNLIMITED) -> Self:
        pieces = whitening_pieces(training)
        if pieces.embeddings.supervectors is None:
            raise UnsupportedError("it needs supervectors, which only the i-vector extractor gives")
        levels = np.asarray(pieces.embeddings.supervectors)
        levels = np.vstack([levels, _place_rows(training, levels.shape[1])])
        reference = list(evened(levels, options.gaussians))
        gram = _products(reference, reference).astype(float)
        lengths = np.sqrt(np.maximum(gram.diagonal(), 1e-6))
        inverse = np.zeros_like(gram)
        if "nap" not in options.without:
            inverse = np.linalg.inv(gram + lengths[:, None] * _kept(number(pieces.speakers), len(gram)) * lengths)
        left = (np.eye(len(gram)) - inverse @ gram)[:, : len(pieces)]
        to_cosines = left / np.sqrt(np.maximum(np.vecdot(gram[: len(pieces)], left.T), 1e-6))
        scorer = cls(levels, options.gaussians, inverse.astype(np.float32), to_cosines.astype(np.float32), reliability)
        vars(scorer)["_reference"] = reference  # it need not be evened again
        return scorer

    @cached_property
    def _reference(self) -> list[Array]:
        return list(evened(self.reference, self.gaussians))

    @property
    def reads_supervectors(self) -> bool:
        return True

    def get_ready(self) -> None:
        _ = self._reference

    def prepare(self, embeddings: Embeddings) -> Whitened:
        """Takes one row a model; `Pooled` sees to that."""
        supervectors = embeddings.supervectors
        assert supervectors is not None
        products, squares = sides.join([*side_by_side(self._measure, _runs(supervectors))])
        return Whitened(supervectors, products, self.reliability.lengths(squares, embeddings.seconds))

    def _measure(self, supervectors: Array | LazyRows) -> tuple[Array, Array]:
        """Ra, and the whitened ⟨a, a⟩."""
        products, squares = np.zeros((len(supervectors), len(self.reference)), np.float32), np.float32(0)
        for block, reference in zip(evened(supervectors, self.gaussians), self._reference, strict=True):
            products += block @ reference.T
            squares += np.vecdot(block, block)
        return products, squares - np.vecdot(products @ self.inverse, products)

    def score(self, enrol: Whitened, test: Whitened) -> Array:
        models, runs = list(evened(enrol.supervectors, self.gaussians)), _runs(test.supervectors)
        plain = np.hstack([*side_by_side(lambda run: _products(models, evened(run, self.gaussians)), runs)])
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
        arrays, (rows, gaussians, _) = saved.arrays, saved.arrays["reference"].shape
        reference, reliability = arrays["reference"].reshape(rows, -1), Reliability(*arrays["reliability"])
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
