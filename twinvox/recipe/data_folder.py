"""What stage 0 writes under data/, and how later stages read it back.

Each group (train, enroll, test) is a Kaldi data directory, with two more files: audio.jsonl, the list of its stretches,
and audio.key, which changes with the audio but not with paths or names of speakers.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from twinvox.data.amount import Amount
from twinvox.data.cuts import TILE_SECONDS
from twinvox.data.sides import Side, SideLabels, count_people, describe_sides
from twinvox.data.stretches import SidePlan, Stretch
from twinvox.data.survey import Survey
from twinvox.errors import InputError
from twinvox.io.datadir import Utterance
from twinvox.io.datadir_writer import write_data_dir
from twinvox.progress import counted
from twinvox.workflow.digests import digest_of_all
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.files import read_rows, write_lines, write_rows
from twinvox.workflow.on_disk import DiskList, sorted_on_disk

GROUPS = ("train", "enroll", "test")
PATHS = ("entry", "folder", "vad")  # the fields of an utterance that may point into the experiment


def portable_row(exp: Experiment, utterance: Utterance) -> dict[str, Any]:
    return utterance.as_row() | {name: exp.portable(getattr(utterance, name)) for name in PATHS}


def _stretch_row(exp: Experiment, stretch: Stretch) -> dict[str, Any]:
    parts = [portable_row(exp, utterance) for utterance in stretch.parts]
    plan = vars(stretch.plan) if stretch.plan else None
    return vars(stretch) | {"parts": parts, "unit": exp.portable(stretch.unit), "plan": plan}


def read_stretches(exp: Experiment, group: str) -> Iterator[Stretch]:
    for row in read_rows(exp / f"data/{group}/audio.jsonl"):
        parts = [Utterance(**part | {name: exp.located(part[name]) for name in PATHS}) for part in row["parts"]]
        yield Stretch(row["id"], parts, row["seconds"], row["unit"], row["plan"] and SidePlan(**row["plan"]))


def read_utterances(exp: Experiment, group: str) -> list[Utterance]:
    return [utterance for stretch in read_stretches(exp, group) for utterance in stretch.parts]


def read_sides(exp: Experiment) -> dict[str, SideLabels]:
    return {row["id"]: SideLabels(**row) for row in read_rows(exp / "data/train/sides.jsonl")}


@dataclass(frozen=True)
class Writer:
    exp: Experiment
    folder: Path
    content: str  # the table that the utterances' entries came from
    survey: Survey

    def _essence(self, stretch: Stretch) -> tuple[object, ...]:
        parts = [(u.id, u.digest, self.exp.portable(u.vad), u.channel, u.start, u.end) for u in stretch.parts]
        return stretch.id, stretch.plan and vars(stretch.plan), parts

    def _write(self, group: str, stretches: Sequence[Stretch]) -> float:
        """Returns their seconds."""
        folder = self.folder / group
        write_data_dir(folder, (utterance for stretch in stretches for utterance in stretch.parts), self.content)
        rows = (_stretch_row(self.exp, stretch) for stretch in counted(stretches, f"writing {group}"))
        write_rows(folder / "audio.jsonl", rows)
        write_lines(folder / "audio.key", [digest_of_all(map(self._essence, stretches))])
        return sum(stretch.seconds for stretch in stretches)

    def seconds_of(self, side: Side) -> float:
        return sum(map(self.survey.seconds, side.utterances))

    def _stretch(self, side: Side, labels: SideLabels) -> Stretch:
        seconds = min(self.seconds_of(side), side.max_cuts * TILE_SECONDS)
        parts = [replace(u, speaker=side.speaker or side.local) if side.local else u for u in side.utterances]
        plan = SidePlan(side.max_cuts, labels.development, labels.recurs, labels.alone)
        return Stretch(side.id, parts, seconds, side.conversation, plan)

    def training(self, sides: Sequence[Side], folds: int, count_vectors: Callable[[Side, float], int]) -> Amount:
        if (speakers := count_people(sides)) < 2:
            raise InputError(f"the training data has {speakers} speaker. Telling speakers apart takes at least two.")
        labels, stretches, vectors = DiskList[SideLabels](), DiskList[Stretch](), 0
        for side, own in counted(describe_sides(sides, folds), "dealing the folds"):
            labels.append(own)
            stretches.append(stretch := self._stretch(side, own))
            vectors += count_vectors(side, stretch.seconds)
        if vectors == speakers:
            raise InputError(
                "every training speaker has one utterance, too short to cut in two, so nothing shows how a voice "
                "varies. Give some speakers two utterances, or one of 20 s."
            )
        seconds = self._write("train", stretches)
        write_rows(self.folder / "train/sides.jsonl", map(vars, labels))
        roles = ((own.id, own.fold, own.development, own.reference) for own in labels)
        write_lines(self.folder / "train/folds.key", [digest_of_all(roles)])
        return Amount(seconds, vectors)

    def evaluation(self, group: str, utterances: Sequence[Utterance]) -> Amount:
        """`utterances` are in order of their ids."""
        by_file = sorted_on_disk(utterances, lambda u: self.exp.portable(u.entry))
        stretches = DiskList(Stretch.of(u, self.survey.seconds(u)) for u in by_file)
        return Amount(self._write(group, stretches), len(utterances))
