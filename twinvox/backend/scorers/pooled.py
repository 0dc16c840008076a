"""A scorer that sees each model as one long utterance."""

import functools

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.scorer import Preprocessed
from twinvox.data.embeddings import Embeddings, LazyRows
from twinvox.groups import group_sums


def _weighted_sum(supervectors: Array | LazyRows, rows: Array, weights: Array) -> Array:
    terms = (np.asarray(supervectors[row : row + 1], np.float32)[0] * np.float32(weights[row]) for row in rows)
    return functools.reduce(np.add, terms)


def pool(embeddings: Embeddings) -> Embeddings:
    """One row a model: its utterances' vectors weighted by their speech, and their statistics summed."""
    groups = embeddings.groups
    if np.array_equal(groups, np.arange(len(groups))):
        return embeddings
    weights = np.nan_to_num(embeddings.seconds, nan=1.0)
    shares = weights / np.bincount(groups, weights)[groups]
    vectors, supervectors = group_sums(embeddings.vectors * shares[:, None], groups), None
    if embeddings.supervectors is not None:
        members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
        roots = np.sqrt(shares)  # a supervector is F/√N, so √N restores its share of the sum
        supervectors = LazyRows.of(
            [functools.partial(_weighted_sum, embeddings.supervectors, rows, roots) for rows in members]
        )
    return Embeddings(vectors, embeddings.group_seconds, supervectors).as_enrolment()


class Pooled(Preprocessed):
    kind = "pooled"
    change = staticmethod(pool)
