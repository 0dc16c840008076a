"""How much speech there is, and how large a model it can train."""

from dataclasses import dataclass

from twinvox.features.mfcc import FRAMES_PER_SECOND

SPEECH_SHARE = 0.7  # of clock time, before any VAD has run
AMPLE_FRAMES_PER_GAUSSIAN, AMPLE_CUTS_PER_RANK = 400, 4


@dataclass(frozen=True)
class Amount:
    seconds: float
    cuts: int

    @property
    def speech_frames(self) -> float:
        return self.seconds * SPEECH_SHARE * FRAMES_PER_SECOND


def fitting_options(frames: float, cuts: int, num_gauss: int, ivector_dim: int) -> str:
    """Options for the largest model, up to the sizes given, that this much speech trains well."""
    gauss = min(num_gauss, 2 ** (int(frames / AMPLE_FRAMES_PER_GAUSSIAN) // 2).bit_length())
    rank = min(ivector_dim, cuts // AMPLE_CUTS_PER_RANK)
    if gauss < 2 or rank < 2:
        return ""
    return f"--num-gauss {gauss} --ivector-dim {rank}"
