"""The universal background model: a diagonal GMM. ubm_training.py has its EM.

Some columns of the features may decide alone which component a frame belongs to. The higher cepstra say more of the
voice than of the sound, so where they take part, components go to single training speakers, and serve new ones badly.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twinvox.arrays import Array

VARIANCE_FLOOR = 0.01  # warped features have unit variance


@dataclass(frozen=True)
class Ubm:
    weights: Array  # (gaussians,)
    means: Array  # (gaussians, dimensions)
    variances: Array  # (gaussians, dimensions)
    deciding: Array | None = None  # the columns that the posteriors come from; None for all

    def save(self) -> dict[str, Array]:
        arrays = {"weights": self.weights, "means": self.means, "variances": self.variances}
        return arrays if self.deciding is None else arrays | {"deciding": self.deciding}

    @staticmethod
    def load(arrays: Mapping[str, Array]) -> "Ubm":
        deciding = arrays["deciding"].astype(int) if "deciding" in arrays else None
        return Ubm(arrays["weights"], arrays["means"], arrays["variances"], deciding)

    @property
    def columns(self) -> Array:
        return np.arange(self.means.shape[1]) if self.deciding is None else self.deciding

    @cached_property
    def scales(self) -> Array:
        """1/σ."""
        return (self.variances**-0.5).astype(np.float32)

    @cached_property
    def marginal(self) -> "Ubm":
        """Over the deciding columns."""
        return Ubm(self.weights, self.means[:, self.columns], self.variances[:, self.columns])

    @cached_property
    def coefficients(self) -> Array:
        """log w_c N(x; m_c, v_c) = [1, x, x²] · column c."""
        constant = np.log(self.weights) - 0.5 * np.sum(
            np.log(2 * np.pi * self.variances) + self.means**2 / self.variances, axis=1
        )
        columns = np.column_stack([constant, self.means / self.variances, -0.5 / self.variances])
        return np.ascontiguousarray(columns.T, np.float32)

    @cached_property
    def expected_powers(self) -> Array:
        """The mean of [1, x, x²] in each component."""
        return np.column_stack([np.ones(len(self.means)), self.means, self.means**2 + self.variances])

    @staticmethod
    def of_moments(moments: Array) -> "Ubm":
        """From each component's sums of [1, x, x²]."""
        means, squares = np.split(moments[:, 1:] / moments[:, :1], 2, axis=1)
        return Ubm(moments[:, 0] / moments[:, 0].sum(), means, np.maximum(squares - means**2, VARIANCE_FLOOR))
