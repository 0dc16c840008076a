"""How cosines grow with duration, so that a recording longer than any in development does not outgrow the calibration.

If the share r = d / (d + d₀) of a vector from d seconds is signal, two vectors' cosine grows as √(r₁ r₂). That holds
for a similar impostor as much as for the same speaker.
"""

from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array

CANDIDATE_SECONDS = np.geomspace(1, 300, 50)


def _reliability(seconds: Array | float, half_seconds: Array | float) -> Array:
    return 1 / (1 + np.divide(half_seconds, seconds))


@dataclass(frozen=True)
class Reliability:
    half_seconds: float  # d₀
    longest_seconds: float

    @staticmethod
    def fit(cosines: Array, seconds: Array, longest_seconds: float) -> "Reliability":
        """By least squares, on same-speaker pairs; `seconds` is (pairs, 2)."""
        growth = np.sqrt(_reliability(seconds, CANDIDATE_SECONDS[:, None, None]).prod(axis=2))
        explained = growth @ cosines / np.linalg.norm(growth, axis=1)
        return Reliability(float(CANDIDATE_SECONDS[explained.argmax()]), longest_seconds)

    def excess(self, seconds: Array) -> Array:
        """The factor by which cosines exceed those of the longest development recording, and at least 1."""
        longest = _reliability(self.longest_seconds, self.half_seconds)
        return np.sqrt(np.fmax(_reliability(seconds, self.half_seconds) / longest, 1))

    def lengths(self, squares: Array, seconds: Array) -> Array:
        """What a cosine divides by, from the vectors' squared lengths."""
        # The root, as only part of an impostor's cosine grows: the rest is noise. Development trials bear this out.
        return np.sqrt(np.maximum(squares, 1e-6)) * np.sqrt(self.excess(seconds))

    def save(self) -> Array:
        return np.array([self.half_seconds, self.longest_seconds])


UNLIMITED = Reliability(1.0, np.inf)
