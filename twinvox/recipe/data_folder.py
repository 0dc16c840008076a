"""What stage 0 writes under data/, and how later stages read it back.

Each group (train, enroll, test) is a Kaldi data directory, with two more files: audio.jsonl, stage 1's list of work,
and audio.key, which changes with the audio but not with paths or names of speakers.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from twinvox.data.cuts import TILE_SECONDS
from twinvox.data.survey import Survey
from twinvox.errors import InputError
from twinvox.io.datadir import Utterance, to_tables
from twinvox.io.tables import write_tables
from twinvox.recipe.lists import Side, cap_sides, describe_sides
from twinvox.recipe.settings import Settings
from twinvox.recipe.sizes import Amount
from twinvox.workflow.digests import digest_of
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.files import read_rows, write_lines, write_rows

GROUPS = ("train", "enroll", "test")
Digests = Mapping[tuple[str, str], str]  # an utterance's entry and folder -> what its recording holds


@dataclass(frozen=True)
class Stretch:
    """What stage 1 analyses as one signal: a training side, or an enrolment or test utterance."""

    id: str
    parts: list[Utterance]
    seconds: float  # an estimate, to balance jobs
    unit: str  # stretches of one unit share their recordings, and go to one job
    plan: dict[str, Any] = field(default_factory=dict)  # how to cut a training side


def groups_of(exp: Experiment) -> list[str]:
    return [group for group in GROUPS if f"data/{group}/audio.key" in exp.record("data").get("files", ())]


def read_stretches(exp: Experiment, group: str) -> Iterator[Stretch]:
    for row in read_rows(exp / f"data/{group}/audio.jsonl"):
        yield Stretch(**row | {"parts": [Utterance(**part) for part in row["parts"]]})


def read_utterances(exp: Experiment, group: str) -> list[Utterance]:
    return [utterance for stretch in read_stretches(exp, group) for utterance in stretch.parts]


@dataclass(frozen=True)
class Writer:
    folder: Path
    settings: Settings
    survey: Survey
    digests: Digests

    def _write(self, group: str, stretches: Sequence[Stretch]) -> None:
        folder = self.folder / group
        write_tables(folder, to_tables((u for stretch in stretches for u in stretch.parts), self.settings.content))
        write_rows(folder / "audio.jsonl", (vars(s) | {"parts": list(map(vars, s.parts))} for s in stretches))
        essence = {
            s.id: (s.plan, [(u.id, self.digests[u.entry, u.folder], u.vad, u.channel, u.start, u.end) for u in s.parts])
            for s in stretches
        }
        write_lines(folder / "audio.key", [digest_of(essence)])

    def training(self, sides: Sequence[Side]) -> Amount:
        settings = self.settings
        if (speakers := len({side.speaker or side.pooled for side in sides})) < 2:
            raise InputError(f"the training data has {speakers} speaker. Telling speakers apart takes at least two.")
        sides = sides if settings.vectors else cap_sides(sides, settings.max_cuts_per_speaker, settings.max_cuts)
        labels, stretches, cuts = describe_sides(sides, settings.folds), [], 0
        durations = iter(self.survey.durations([utterance for side in sides for utterance in side.utterances]))
        for side, label in zip(sides, labels, strict=True):
            seconds = min(sum(next(durations) for _ in side.utterances), side.max_cuts * TILE_SECONDS)
            cuts += len(side.utterances) if settings.vectors else max(1, round(seconds / TILE_SECONDS))
            plan = {"max_cuts": side.max_cuts} | {name: label[name] for name in ("development", "recurs", "alone")}
            parts = [replace(u, speaker=side.speaker or side.local) for u in side.utterances]
            stretches.append(Stretch(side.id, parts, seconds, side.conversation, plan))
        if cuts == speakers:
            raise InputError(
                "every training speaker has one utterance, too short to cut in two, so nothing shows how a voice "
                "varies. Give some speakers two utterances, or one of 20 s."
            )
        self._write("train", stretches)
        write_rows(self.folder / "train/sides.jsonl", labels)
        roles = [[label[name] for name in ("id", "fold", "development", "reference")] for label in labels]
        write_lines(self.folder / "train/folds.key", [digest_of(roles)])
        return Amount(sum(stretch.seconds for stretch in stretches), cuts)

    def evaluation(self, group: str, utterances: Sequence[Utterance]) -> Amount:
        utterances = sorted(utterances, key=lambda u: (u.entry, u.id))
        durations = self.survey.durations(utterances)
        self._write(group, [Stretch(u.id, [u], s, u.entry) for u, s in zip(utterances, durations, strict=True)])
        return Amount(sum(durations), len(utterances))
