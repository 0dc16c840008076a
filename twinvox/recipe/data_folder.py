"""What stage 0 writes under data/, and how later stages read it back.

Each group (train, enroll, test) is a Kaldi data directory, with two more files: audio.jsonl, the list of its stretches,
and audio.key, which changes with the audio but not with paths or names of speakers.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from twinvox.data.amount import Amount
from twinvox.data.cuts import TILE_SECONDS
from twinvox.data.sides import Side, SideLabels, describe_sides
from twinvox.data.stretches import SidePlan, Stretch
from twinvox.data.survey import Survey
from twinvox.errors import InputError
from twinvox.io.datadir import Utterance, to_tables
from twinvox.io.tables import write_tables
from twinvox.workflow.digests import digest_of
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.files import read_rows, write_lines, write_rows

GROUPS = ("train", "enroll", "test")
PATHS = ("entry", "folder", "vad")  # the fields of an utterance that may point into the experiment
Digests = Mapping[tuple[str, str], str]  # an utterance's entry and folder -> what its recording holds


def portable_row(exp: Experiment, utterance: Utterance) -> dict[str, Any]:
    return vars(utterance) | {name: exp.portable(getattr(utterance, name)) for name in PATHS}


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
    digests: Digests

    def _essence(self, u: Utterance) -> tuple[object, ...]:
        return u.id, self.digests[u.entry, u.folder], self.exp.portable(u.vad), u.channel, u.start, u.end

    def _write(self, group: str, stretches: Sequence[Stretch]) -> None:
        folder = self.folder / group
        write_tables(folder, to_tables((u for stretch in stretches for u in stretch.parts), self.content))
        write_rows(folder / "audio.jsonl", (_stretch_row(self.exp, stretch) for stretch in stretches))
        essence = {s.id: (s.plan and asdict(s.plan), [self._essence(u) for u in s.parts]) for s in stretches}
        write_lines(folder / "audio.key", [digest_of(essence)])

    def training(self, sides: Sequence[Side], folds: int, count_vectors: Callable[[Side, float], int]) -> Amount:
        if (speakers := len({side.person for side in sides})) < 2:
            raise InputError(f"the training data has {speakers} speaker. Telling speakers apart takes at least two.")
        labels, stretches, vectors = describe_sides(sides, folds), [], 0
        durations = iter(self.survey.durations([utterance for side in sides for utterance in side.utterances]))
        for side, own in zip(sides, labels, strict=True):
            seconds = min(sum(next(durations) for _ in side.utterances), side.max_cuts * TILE_SECONDS)
            vectors += count_vectors(side, seconds)
            parts = [replace(u, speaker=side.speaker or side.local) for u in side.utterances]
            plan = SidePlan(side.max_cuts, own.development, own.recurs, own.alone)
            stretches.append(Stretch(side.id, parts, seconds, side.conversation, plan))
        if vectors == speakers:
            raise InputError(
                "every training speaker has one utterance, too short to cut in two, so nothing shows how a voice "
                "varies. Give some speakers two utterances, or one of 20 s."
            )
        self._write("train", stretches)
        write_rows(self.folder / "train/sides.jsonl", map(vars, labels))
        roles = [(own.id, own.fold, own.development, own.reference) for own in labels]
        write_lines(self.folder / "train/folds.key", [digest_of(roles)])
        return Amount(sum(stretch.seconds for stretch in stretches), vectors)

    def evaluation(self, group: str, utterances: Sequence[Utterance]) -> Amount:
        utterances = sorted(utterances, key=lambda u: (self.exp.portable(u.entry), u.id))
        durations = self.survey.durations(utterances)
        self._write(group, [Stretch.of(u, seconds) for u, seconds in zip(utterances, durations, strict=True)])
        return Amount(sum(durations), len(utterances))
