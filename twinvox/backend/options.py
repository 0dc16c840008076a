"""The settings of the back ends."""

from collections.abc import Callable
from dataclasses import dataclass, field

from twinvox.backend.transforms import TransformOptions

TECHNIQUES = ("shrinkage", "snorm", "supervector", "nap", "linking", "durations")


@dataclass(frozen=True)
class Options:
    transforms: TransformOptions = field(default_factory=TransformOptions)
    plda_dim: int = 0  # 0 for full rank
    plda_iters: int = 4
    without: tuple[str, ...] = ()  # the TECHNIQUES to switch off
    note: Callable[[str], None] = lambda _: None  # hears of dimensions that had to be capped
    extractor_is_ours: bool = False  # it was trained on these speakers, so their impostors score too low
    plda_training: str = "shrunk"  # or "published", with which neither the transforms nor PLDA get any help
    gaussians: int = 1  # how many parts a supervector has

    @property
    def is_shrunk(self) -> bool:
        return self.plda_training != "published"

    @property
    def plda_has_snorm(self) -> bool:
        """Not beside another's extractor, where a cohort that is unlike the audio does great harm."""
        return self.is_shrunk and self.extractor_is_ours and "snorm" not in self.without
