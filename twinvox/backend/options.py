"""The settings of the back ends."""

from collections.abc import Callable
from dataclasses import dataclass, field

from twinvox.backend.transforms import TransformOptions

TECHNIQUES = ("shrinkage", "snorm", "supervector", "nap", "linking", "durations")


@dataclass(frozen=True)
class Options:
    transforms: TransformOptions = field(default_factory=TransformOptions)
    plda_dim: int = 0  # 0 for full rank
    plda_iters: int = 10
    without: tuple[str, ...] = ()  # the TECHNIQUES to switch off
    note: Callable[[str], None] = lambda _: None  # hears of dimensions that had to be capped
    extractor_is_ours: bool = False  # it was trained on these speakers, so their impostors score too low
