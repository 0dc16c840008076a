"""Who, of all the enrolled speakers, is speaking?"""

from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.data.embeddings import Embedding
from twinvox.serving.model import Model
from twinvox.serving.store import Store
from twinvox.serving.verdict import Rule, Verdict

SHORTLIST = 200  # the speakers nearest by cosine get the full score


@dataclass(frozen=True)
class Identification:
    verdict: Verdict  # on the likeliest speaker
    ranked: list[tuple[str, float]]  # the shortlist with its log ratios, likeliest first
    enrolled: int


def _nearest_by_cosine(vectors: Array, test: Array, centre: Array) -> Array:
    offsets = vectors - centre
    nearness = offsets @ (test - centre) / np.sqrt(np.maximum(np.vecdot(offsets, offsets), 1e-30))
    return np.argsort(-nearness)[:SHORTLIST]


def identify(model: Model, store: Store, test: Embedding, rule: Rule) -> Identification:
    names, vectors = store.pooled_vectors()
    shortlist = [names[row] for row in _nearest_by_cosine(vectors, test.vector, model.centre.astype(np.float32))]
    enrolments = [store.recordings(name) for name in shortlist]
    llr = model.score_each(enrolments, test)
    order = np.argsort(-llr)
    verdict = model.judge(float(llr[order[0]]), enrolments[order[0]], test, rule, among=len(names))
    return Identification(verdict, [(shortlist[row], float(llr[row])) for row in order], len(names))
