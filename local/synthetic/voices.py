"""Synthetic voices: a pulse train through formant resonances, one random syllable after another."""

from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array

VOWELS = np.array(  # rough formants in Hz, from [i] round to [u]
    [
        [280, 2250, 3000, 3700],
        [400, 1950, 2600, 3600],
        [550, 1800, 2500, 3500],
        [700, 1650, 2450, 3500],
        [720, 1100, 2500, 3450],
        [620, 1200, 2400, 3400],
        [500, 1450, 2450, 3450],
        [560, 850, 2450, 3400],
        [440, 1050, 2250, 3350],
        [310, 850, 2250, 3300],
    ]
)
BANDWIDTHS = np.array([70, 100, 140, 200])


@dataclass(frozen=True)
class Voice:
    sex: str
    pitch: float
    formants: Array  # (vowels, 4)
    hiss: float  # the centre of its fricatives, in Hz

    @staticmethod
    def draw(seed: int) -> "Voice":
        rng, female = np.random.default_rng([0, seed]), seed % 2
        tract = (1.14 if female else 1.0) * np.exp(rng.normal(0, 0.03))
        pitch = (205 if female else 115) * np.exp(rng.normal(0, 0.1))
        return Voice(
            "mf"[female], pitch, VOWELS * tract * np.exp(rng.normal(0, 0.08, VOWELS.shape)), rng.uniform(4000, 5500)
        )

    def _syllable(self, rate: int, rng: np.random.Generator) -> Array:
        length = 64 * round(rng.uniform(0.12, 0.24) * rate / 64)
        hertz = np.fft.rfftfreq(length, 1 / rate)
        if rng.random() < 0.25:
            source, envelope = rng.standard_normal(length), np.exp(-(((hertz - self.hiss) / 1500) ** 2)) + 0.02
            level = 0.25
        else:
            pitch = self.pitch * np.exp(rng.normal(0, 0.1) + np.linspace(0, rng.normal(0, 0.15), length))
            source = np.diff(np.floor(np.cumsum(pitch / rate)), prepend=0) + 0.01 * rng.standard_normal(length)
            formants = self.formants[rng.integers(len(VOWELS))] * np.exp(rng.normal(0, 0.03, 4))
            peaks = 1 / np.hypot(1, (hertz - formants[:, None]) / BANDWIDTHS[:, None])
            heights = np.array([1, 0.6, 0.3, 0.15]) * np.exp(rng.normal(0, 0.35, 4))
            envelope, level = heights @ peaks * hertz / (hertz + 100), 1.0
        sound = np.fft.irfft(np.fft.rfft(source) * envelope, length)
        return sound / sound.std() * level * rng.uniform(0.5, 1) * np.hanning(length) ** 0.5

    def speak(self, seconds: float, seed: int, rate: int = 16000) -> Array:
        """One recording, with its own microphone and background noise."""
        rng, length, sounds, filled = np.random.default_rng([1, seed]), round(seconds * rate), [], 0
        while filled < length:
            pause = np.zeros(round(rng.uniform(0.15, 0.4) * rate))
            sounds += [pause, *(self._syllable(rate, rng) for _ in range(rng.integers(3, 9)))]
            filled = sum(map(len, sounds))
        microphone = np.concatenate([[1], rng.normal(0, 0.2, 4)])
        samples = np.convolve(np.concatenate(sounds)[:length], microphone)[:length]
        return (0.05 * (samples + rng.uniform(0.005, 0.02) * rng.standard_normal(length))).astype(np.float32)
