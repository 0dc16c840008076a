"""Names inside an experiment's folder."""

from twinvox.data.cuts import TILE_SECONDS
from twinvox.recipe.settings import condition_name

STATE = ".twinvox"  # records, unfinished work, the lock, and how the experiment was started
RESERVED = (
    *("corpus", "data", "mfcc", "vad", "feats", "ubm", "ali", "extractor", "ivectors", "transforms", "backend"),
    *("scores", "model", "paper", "figures", "tables", "log", "results.tsv", "timing.tsv", "report.html"),
)
DEVELOPMENT_SECONDS = (5.0, 3.0)


def cut_set(group: str, seconds: float) -> str:
    """`test` for whole utterances, `test_3s` for their first three seconds."""
    return group if seconds == float("inf") else f"{group}_{condition_name(seconds)}"


TILES = cut_set("train", TILE_SECONDS)  # all other training sets are sums of these, or cuts that start with one
PIECES = "train"
DEVELOPMENT_ENROLMENT = "dev"
