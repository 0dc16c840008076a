"""VBx (Landini et al., Computer Speech & Language 71, 2022): a Bayesian HMM whose states are speakers.

    x_t = V y_s + ε,    y_s ~ N(0, I) for each speaker,    ε ~ N(0, I),    V Vᵀ = Φ, which is diagonal

A window counts by its length here, where the paper's are all alike.
"""

from collections.abc import Iterator

import numpy as np

from twinvox.arrays import Array
from twinvox.diarization.chain import follow

ACOUSTIC_SCALE, SPEAKER_SCALE = 0.4, 0.6  # F_A and F_B
AFRESH = 0.3  # 1 - P_loop
ITERATIONS, LEAST_GAIN = 8, 1e-3


def vbx_steps(
    points: Array, between: Array, weights: Array, posteriors: Array, speaker_scale: float = SPEAKER_SCALE
) -> Iterator[tuple[Array, float]]:
    """Yield each iteration's posteriors γ, (windows, speakers), with the ELBO, for ever. `between` is Φ's diagonal."""
    projected, scales = points * np.sqrt(between), ACOUSTIC_SCALE * weights[:, None]  # ρ_t; F_A
    priors, afresh = np.full(posteriors.shape[1], 1 / posteriors.shape[1]), np.full(len(points), AFRESH)
    while True:
        counted = posteriors * scales / speaker_scale
        variances = 1 / (1 + counted.sum(axis=0)[:, None] * between)  # of q(y_s): L_s⁻¹
        means = variances * (counted.T @ projected)  # α_s
        chain = follow(scales * (projected @ means.T - (variances + means**2) @ between / 2), priors, afresh)
        posteriors, priors = chain.speakers, chain.draws / chain.draws.sum()
        divergence = np.sum(variances + means**2 - 1 - np.log(variances)) / 2  # of every q(y_s) from the prior
        yield posteriors, chain.log_likelihood - speaker_scale * divergence


def vbx(points: Array, between: Array, weights: Array, labels: Array, speaker_scale: float = SPEAKER_SCALE) -> Array:
    """Each window's likeliest speaker, starting from `labels`. Speakers who explain too little are left with none."""
    steps, before = vbx_steps(points, between, weights, np.eye(labels.max() + 1)[labels], speaker_scale), -np.inf
    for _ in range(ITERATIONS):
        posteriors, elbo = next(steps)
        if elbo < before + LEAST_GAIN:
            break
        before = elbo
    return posteriors.argmax(axis=1)
