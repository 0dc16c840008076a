"""The default system: shrunk PLDA on the vectors and NAP on the supervectors, each S-normed, summed and calibrated."""

from twinvox.systems.best.scoring import score
from twinvox.systems.best.training import fit

__all__ = ["fit", "score"]
