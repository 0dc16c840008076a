"""The hidden Markov model of taking turns: at each step the speaker stays, or one is drawn afresh from the priors."""

from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array, compiled

LEAST_LIKELIHOOD = 1e-100  # against a step's best


@dataclass(frozen=True)
class Posterior:
    speakers: Array  # (steps, speakers)
    draws: Array  # how often each speaker is expected to have been drawn
    log_likelihood: float


@compiled
def _forward_backward(likelihoods: Array, priors: Array, afresh: Array) -> tuple[Array, Array, float]:
    steps, count = likelihoods.shape
    forward, totals, before = np.empty((steps, count)), np.zeros(steps), np.zeros(count)
    for t in range(steps):
        for s in range(count):
            forward[t, s] = ((1 - afresh[t]) * before[s] + afresh[t] * priors[s]) * likelihoods[t, s]
            totals[t] += forward[t, s]
        for s in range(count):
            before[s] = forward[t, s] = forward[t, s] / totals[t]
    after, draws, log_likelihood = np.ones(count), np.zeros(count), 0.0
    for t in range(steps - 1, -1, -1):
        drawn = 0.0
        for s in range(count):
            forward[t, s] *= after[s]
            after[s] *= likelihoods[t, s] / totals[t]
            draws[s] += afresh[t] * priors[s] * after[s]
            drawn += afresh[t] * priors[s] * after[s]
        for s in range(count):
            after[s] = (1 - afresh[t]) * after[s] + drawn
        log_likelihood += np.log(totals[t])
    return forward, draws, log_likelihood


def follow(log_likelihoods: Array, priors: Array, afresh: Array) -> Posterior:
    """`log_likelihoods` is (steps, speakers). `afresh` is each step's chance of a draw; the first always has one."""
    best = log_likelihoods.max(axis=1, keepdims=True).astype(float)
    likelihoods = np.maximum(np.exp(log_likelihoods - best, order="C"), LEAST_LIKELIHOOD)
    speakers, draws, log_likelihood = _forward_backward(likelihoods, priors.astype(float), np.append(1.0, afresh[1:]))
    return Posterior(speakers, draws, log_likelihood + float(best.sum()))
