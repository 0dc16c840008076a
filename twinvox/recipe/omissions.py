"""What a run left out or had doubts about, gathered from every stage for the report."""

from collections.abc import Iterator

from twinvox.evaluation.summary import Row
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.io import ark
from twinvox.recipe.backends import Backends, left_out
from twinvox.recipe.data_folder import groups_of, read_stretches
from twinvox.recipe.layout import TILES
from twinvox.recipe.shards import Table, read_cuts, read_text_table
from twinvox.recipe.step import Step
from twinvox.recipe.vectors import read_sides
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.files import read_json

SYNTHETIC = "The voices are synthetic: the figures say nothing about real speech."


def _row(what: str, name: str, reason: str) -> Row:
    return {"what": what, "id": name, "reason": reason}


def _speech(exp: Experiment, group: str, unreadable: set[str]) -> Iterator[Row]:
    feats, cuts = Table(exp / "feats", "feats"), list(read_cuts(exp, group))
    if group == "train":
        heard = {cut.side for cut in cuts if cut.key in feats}
        silent = (u.id for stretch in read_stretches(exp, group) if stretch.id not in heard for u in stretch.parts)
        yield from (
            _row("training utterance", name, "no speech, or too little") for name in silent if name not in unreadable
        )
        if repeated := read_text_table(exp / f"vad/{TILES}/repeated_frames"):
            seconds = sum(map(int, repeated.values())) / FRAMES_PER_SECOND
            yield _row(
                "training audio", f"{seconds:.0f} s in {len(repeated)} cuts", "the same audio is in several calls"
            )
        return
    for cut in cuts:
        if cut.key not in feats:
            yield _row(cut.set, cut.id, "no speech, or too little: no evidence")
        elif cut.marks:
            yield _row(cut.set, cut.id, "shorter than asked: used whole")


def _labels(exp: Experiment) -> Iterator[Row]:
    parameters, sides = ark.read_arrays(exp / "backend/best/final.ark"), list(read_sides(exp).values())
    for side, agreement in parameters["report.suspects"].reshape(-1, 2):
        reason = f"may hold another speaker: agreement {agreement:.2f}, where 1 is usual"
        yield _row("doubtful label", sides[int(side)]["local"] or sides[int(side)]["id"], reason)
    for side in parameters["report.swapped"]:
        reason = "sounds like an agent, so the channels may be swapped"
        yield _row("doubtful label", sides[int(side)]["local"] or sides[int(side)]["id"], reason)


def data_warnings(step: Step) -> list[str]:
    """What stands at the top of a report."""
    notes = read_json(step.exp / "data/summary.json")["notes"]
    return [*notes, SYNTHETIC] if step.settings.corpus == "demo" else notes


def omissions(exp: Experiment, backends: Backends, trained: bool, from_vectors: bool) -> list[Row]:
    rows, summary = [], read_json(exp / "data/summary.json")
    unreadable = summary["corrupt"] + summary["narrow"]
    if trained:
        rows += [_row("system", name, why) for name in backends.systems if (why := left_out(exp, "backend", name))]
        for name in backends.systems:
            rows += [
                _row("dimensions", name, note) for note in read_json(exp / f"transforms/{name}/status.json")["notes"]
            ]
        rows += _labels(exp) if "best" in backends.usable() else []
        unreadable += [] if from_vectors else read_json(exp / "mfcc/left_out.json")
    rows += [_row("training utterance", name, reason) for name, reason in unreadable]
    for group in [] if from_vectors else groups_of(exp):
        rows += _speech(exp, group, {name for name, _ in unreadable})
    return rows
