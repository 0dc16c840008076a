"""Who, of all the enrolled speakers, is speaking?"""

import numpy as np

from twinvox.serving.model import Embedding, Model, stack
from twinvox.serving.store import Store
from twinvox.serving.verdict import Rule, Verdict, judge

SHORTLIST = 200  # the speakers nearest by cosine get the full score


def identify(model: Model, store: Store, test: Embedding, rule: Rule) -> tuple[Verdict, list[tuple[str, float]], int]:
    """The verdict on the likeliest speaker, the shortlist with its ratios, best first, and the number enrolled."""
    names, vectors = store.pooled_vectors()
    centre = model.backend["mean"].astype(np.float32)
    offsets = vectors - centre
    nearness = offsets @ (test.vector - centre) / np.sqrt(np.maximum(np.vecdot(offsets, offsets), 1e-30))
    shortlist = [names[row] for row in np.argsort(-nearness)[:SHORTLIST]]
    recordings = [store.recordings(name) for name in shortlist]
    owners = np.repeat(np.arange(len(shortlist)), list(map(len, recordings)))
    llr = model.scorer(stack([embedding for own in recordings for embedding in own], owners), stack([test]))[:, 0]
    order = np.argsort(-llr)
    seconds = sum(embedding.seconds for embedding in recordings[order[0]])
    verdict = judge(float(llr[order[0]]), seconds, test.seconds, model.rates, rule, len(names))
    return verdict, [(shortlist[row], float(llr[row])) for row in order], len(names)
