"""Find the fastest way of running a network that leaves its vectors as they are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.network import engines
from twinvox.network.description import Description
from twinvox.network.inference import batch_size, in_batches

LEAST_COSINE = 0.999  # of every vector with ONNX Runtime's


@dataclass(frozen=True)
class Trial:
    precision: str
    cosine: float  # the lowest; NaN if the network would not run that way

    @property
    def passed(self) -> bool:
        return self.cosine >= LEAST_COSINE


def _lowest_cosine(first: Array, second: Array) -> float:
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return float(np.min(np.vecdot(first, second) / np.maximum(lengths, 1e-30)))


def try_compiled(
    onnx: bytes, description: Description, windows: Sequence[Array], may_reduce: bool, threads: int
) -> list[Trial]:
    """From the fastest precision that this processor has, up to the first that passes."""
    reference, trials = engines.interpreted(onnx, description.output, threads), []
    expected = np.concatenate([reference(window[None]) for window in windows])
    for precision in [engines.BFLOAT16] * (may_reduce and engines.has_bfloat16()) + [engines.FLOAT32]:
        try:
            engine = engines.compiled(onnx, description.output, threads, precision)
            found = [in_batches(engine, [window], batch_size(description, len(window))) for window in windows]
            trials.append(Trial(precision, _lowest_cosine(expected, np.concatenate(found))))
        except RuntimeError:  # an operator that OpenVINO lacks
            trials.append(Trial(precision, np.nan))
        if trials[-1].passed:
            break
    return trials
