"""Training utterances that a step's jobs could not decode."""

from typing import Any

from twinvox.data.findings import check_corrupt_share
from twinvox.recipe.data_folder import read_stretches
from twinvox.workflow.files import read_json, write_json
from twinvox.workflow.jobs import Task


def check_training_losses(task: Task, results: list[Any]) -> None:
    """Each result is a `LeftOut`. Stops the run if they are too many, and else lists them for the report."""
    if not task.output.name.endswith("/train"):
        return
    exp = task.output.exp
    corrupt, narrow = ([item for result in results for item in result[kind]] for kind in ("corrupt", "narrow"))
    earlier = read_json(exp / "data/summary.json")["corrupt"]
    total = sum(len(stretch.parts) for stretch in read_stretches(exp, "train")) + len(earlier)
    check_corrupt_share([reason for _, reason in earlier + corrupt], total)
    write_json(task.output.work / "left_out.json", corrupt + narrow)
