"""Names inside an experiment's folder."""

from pathlib import Path

from twinvox.workflow.experiment import STATE

RESERVED = (
    *("corpus", "data", "mfcc", "vad", "feats", "ubm", "ali", "extractor", "ivectors", "places", "transforms"),
    *("development", "backend", "scores", "model", "previous-model", "paper", "figures", "tables", "log"),
    *("results.tsv", "timing.tsv", "report.html"),
)
DETECTOR = "extractor/detector"  # an output
RESULTS = ("results", "scores/")  # outputs that must never outlive what they came from; model/ stands alone


def score_store(root: Path, system: str, condition: str) -> Path:
    """Scores as arrays, so that stage 10 need not parse millions of lines."""
    return root / STATE / "scores" / system / f"{condition}.npy"
