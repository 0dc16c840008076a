"""Names inside an experiment's folder."""

import os
from pathlib import Path

from twinvox.workflow.experiment import STATE

RESERVED = (
    *("corpus", "data", "mfcc", "vad", "feats", "ubm", "ali", "extractor", "ivectors", "places", "transforms"),
    *("development", "backend", "scores", "model", "previous-model", "paper", "figures", "tables", "log"),
    *("results.tsv", "timing.tsv", "report.html"),
)
DETECTOR = "extractor/detector"  # an output
RESULTS = ("results", "scores/")  # outputs that must never outlive what they came from; model/ stands alone


def experiments_folder(root: Path) -> Path:
    """exp/ beside run.sh or, where the recipe is installed read-only, in the current folder."""
    ours = root / "exp"
    return ours if os.access(ours if ours.exists() else root, os.W_OK) else Path.cwd() / "exp"


def score_store(root: Path, system: str, condition: str) -> Path:
    """Scores as arrays, so that stage 10 need not parse millions of lines."""
    return root / STATE / "scores" / system / f"{condition}.npy"
