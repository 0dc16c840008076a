"""Frame energies after spectral subtraction: step 1 of VQ-VAD (Kinnunen and Rajan, ICASSP 2013)."""

import numpy as np

from twinvox.arrays import Array, compiled

SILENT_DB = -300.0  # marks digital silence
GAIN_FLOOR = 0.01
LOW_SNR_DB, HIGH_SNR_DB = -5.0, 20.0  # over this range the subtraction factor falls from MAX_FACTOR to 1
MAX_FACTOR = 10.0


def estimate_noise(power: Array) -> Array:
    """The mean spectrum of the quietest tenth of the frames, digital silence aside."""
    totals = power @ np.ones(power.shape[1], np.float32)
    audible = np.flatnonzero(totals)
    if not len(audible):
        return np.zeros(power.shape[1], np.float32)
    quietest = audible[np.argsort(totals[audible])[: max(1, len(audible) // 10)]]
    return power[quietest].mean(axis=0)


@compiled
def denoised_energy(power: Array, noise: Array, weights: Array) -> Array:
    """dB re full scale for each frame. The gain scales amplitudes, so its square scales power."""
    energy = np.full(len(power), SILENT_DB, np.float32)
    noise_total = max(noise.sum(), 1e-30)
    one, floor = np.float32(1), np.float32(GAIN_FLOOR)
    for t in range(len(power)):
        frame, total = power[t], np.float32(0)
        for k in range(len(frame)):
            total += frame[k]
        if total == 0:
            continue
        position = (10 * np.log10(total / noise_total) - LOW_SNR_DB) / (HIGH_SNR_DB - LOW_SNR_DB)
        factor = np.float32(MAX_FACTOR - (MAX_FACTOR - 1) * min(max(position, 0.0), 1.0))
        kept = np.float32(0)
        for k in range(len(frame)):
            ratio = noise[k] / (frame[k] + np.float32(1e-25))
            gain = max(one - factor * ratio, min(one, floor * ratio))
            kept += gain * gain * frame[k] * weights[k]
        energy[t] = 10 * np.log10(kept + 1e-25)
    return energy
