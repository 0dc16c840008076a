"""Frame energies after spectral subtraction: step 1 of VQ-VAD (Kinnunen and Rajan, ICASSP 2013)."""

import numpy as np

from twinvox.arrays import Array, compiled
from twinvox.groups import lowest

SILENT_DB = -300.0  # marks digital silence
GAIN_FLOOR = 0.01
LOW_SNR_DB, HIGH_SNR_DB = -5.0, 20.0  # over this range the subtraction factor falls from MAX_FACTOR to 1
MAX_FACTOR = 10.0
TINY = np.float32(1e-25)


@compiled
def frame_totals(power: Array) -> Array:
    totals = np.empty(len(power), np.float32)
    for t in range(len(power)):
        frame, total = power[t], np.float32(0)
        for k in range(len(frame)):
            total += frame[k]
        totals[t] = total
    return totals


def estimate_noise(power: Array, totals: Array) -> Array:
    """The mean spectrum of the quietest tenth of the frames, digital silence aside."""
    audible = np.flatnonzero(totals)
    if not len(audible):
        return np.zeros(power.shape[1], np.float32)
    count = max(1, len(audible) // 10)
    return np.full(count, 1 / count, np.float32) @ power[audible[lowest(totals[audible], count)]]


@compiled
def _subtract(power: Array, noise: Array, factors: Array, weights: Array) -> Array:
    """What is left of each frame. The gain scales amplitudes, so its square scales power."""
    left, one, floor = np.empty(len(power), np.float32), np.float32(1), np.float32(GAIN_FLOOR)
    for t in range(len(power)):
        frame, factor, kept = power[t], factors[t], np.float32(0)
        for k in range(len(frame)):
            ratio = noise[k] / (frame[k] + TINY)
            gain = max(one - factor * ratio, min(one, floor * ratio))
            kept += gain * gain * frame[k] * weights[k]
        left[t] = kept
    return left


def denoised_energy(power: Array, totals: Array, noise: Array, weights: Array) -> Array:
    """dB re full scale for each frame."""
    snr = 10 * (np.log10(totals + TINY) - np.log10(noise.sum() + TINY))
    factors = np.interp(snr, (LOW_SNR_DB, HIGH_SNR_DB), (MAX_FACTOR, 1)).astype(np.float32)
    return np.where(totals > 0, 10 * np.log10(_subtract(power, noise, factors, weights) + TINY), np.float32(SILENT_DB))
