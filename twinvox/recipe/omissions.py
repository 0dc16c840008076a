"""What a run left out or had doubts about, gathered from every stage for the report."""

from collections.abc import Iterator
from typing import Any

from twinvox.data.cutting import USED_WHOLE
from twinvox.evaluation.summary import Row
from twinvox.io.shards import Table
from twinvox.recipe.backends import Backends
from twinvox.recipe.data_folder import read_stretches
from twinvox.recipe.extraction.audio import AudioTraining
from twinvox.recipe.extraction.interface import Extraction
from twinvox.recipe.plan import Plan
from twinvox.recipe.settings import Settings
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.files import read_json

SYNTHETIC = "The voices are synthetic: the figures say nothing about real speech."


def _row(what: str, name: str, reason: str) -> Row:
    return {"what": what, "id": name, "reason": reason}


def _systems(backends: Backends) -> Iterator[Row]:
    for name, status in backends.statuses().items():
        if status.left_out:
            yield _row("system", name, status.left_out)
        if status.uncalibrated:
            yield _row("calibration", name, status.uncalibrated)
        yield from (_row("dimensions", name, note) for note in status.notes)


def _doubtful_labels(exp: Experiment) -> Iterator[Row]:
    doubts: dict[str, Any] = read_json(exp / "development/doubts.json")
    for side, agreement in doubts["agreement"]:
        yield _row("doubtful label", side, f"may hold another speaker: agreement {agreement:.2f}, where 1 is usual")
    for side in doubts["swapped"]:
        yield _row("doubtful label", side, "sounds like an agent, so the channels may be swapped")


def _unreadable(exp: Experiment) -> Iterator[Row]:
    summary = read_json(exp / "data/summary.json")
    yield from (_row("training utterance", *found) for found in summary["corrupt"] + summary["narrow"])


def _training_speech(extraction: AudioTraining) -> Iterator[Row]:
    exp = extraction.exp
    undecodable = dict(read_json(exp / extraction.cut_folder / "left_out.json"))
    embedded = Table(exp / extraction.folder, "ivector")
    yield from (_row("training utterance", *found) for found in undecodable.items())
    heard = {cut.side for cut in extraction.cuts("train") if cut.key in embedded}
    silent = (u.id for stretch in read_stretches(exp, "train") if stretch.id not in heard for u in stretch.parts)
    yield from (_row("training utterance", key, "no speech, or too little") for key in silent if key not in undecodable)
    if shared := extraction.shared_audio():
        yield _row("training audio", shared, "the same audio is in several calls")


def _evaluation_speech(extraction: Extraction, group: str) -> Iterator[Row]:
    embedded = Table(extraction.exp / extraction.folder, "ivector")
    for cut in extraction.cuts(group):
        if cut.key not in embedded:
            yield _row(cut.set, cut.id, "no speech, or too little: no evidence")
        elif USED_WHOLE in cut.marks:
            yield _row(cut.set, cut.id, "shorter than asked: used whole")


def omissions(plan: Plan) -> Iterator[Row]:
    exp, settings = plan.extraction.exp, plan.extraction.settings
    yield from _systems(plan.backends)
    if "train_backends" in plan.steps:
        yield from _doubtful_labels(exp)
    yield from _unreadable(exp)
    if settings.has_training and isinstance(plan.extraction, AudioTraining):
        yield from _training_speech(plan.extraction)
    for group in ("enroll", "test") if settings.has_trials else ():
        yield from _evaluation_speech(plan.extraction, group)


def data_warnings(exp: Experiment, settings: Settings) -> list[str]:
    """What stands at the top of a report."""
    notes = read_json(exp / "data/summary.json")["notes"]
    return [*notes, SYNTHETIC] if settings.corpus == "demo" else notes
