"""Which vectors stage 6 extracts, and how the back ends read them with their labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.development import nominal_seconds, short_ones
from twinvox.data.cuts import TILE_SECONDS
from twinvox.data.embeddings import UNLABELLED, Embeddings, Labels
from twinvox.groups import number
from twinvox.recipe.data_folder import read_stretches
from twinvox.recipe.layout import DEVELOPMENT_ENROLMENT, PIECES, TILES
from twinvox.recipe.shards import Cut, Key, Table, read_cuts, read_text_table
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.files import read_rows

GIVEN = "given"  # stands for the extractor of --vectors
PIECES_WITH_SUPERVECTORS = 3  # of each reference side


@dataclass(frozen=True)
class TrainingCut:
    cut: Cut
    kind: str
    nominal: float
    development: bool = False
    reference: bool = False


def read_sides(exp: Experiment) -> dict[str, dict[str, Any]]:
    return {side["id"]: side for side in read_rows(exp / "data/train/sides.jsonl")}


def _nominal(cut: Cut) -> float:
    return float(cut.set.partition("_")[2].removesuffix("s") or "inf")


def training_cuts(exp: Experiment, extractor: str) -> list[TrainingCut]:
    cuts = list(read_cuts(exp, "train"))
    if extractor == "standard":
        wanted = [cut for cut in cuts if cut.set == PIECES or "short" in cut.marks]
        return [TrainingCut(cut, "long" if cut.set == PIECES else "short", _nominal(cut)) for cut in wanted]
    sides, pieces, chosen = read_sides(exp), Counter[str](), []
    for cut in cuts:
        if cut.set == PIECES:
            pieces[cut.side] += 1
            kept = sides[cut.side]["reference"] and pieces[cut.side] <= PIECES_WITH_SUPERVECTORS
            chosen.append(TrainingCut(cut, "long", np.inf, kept and sides[cut.side]["development"], kept))
        elif cut.set == TILES:
            chosen.append(TrainingCut(cut, "tile", TILE_SECONDS, "development" in cut.marks))
        elif cut.set.startswith(DEVELOPMENT_ENROLMENT):
            chosen.append(TrainingCut(cut, "enroll" if cut.parts else "test", _nominal(cut), development=True))
    return chosen


def _given_cuts(exp: Experiment, short_duration: float) -> list[TrainingCut]:
    sides, cuts, durations = read_sides(exp), [], []
    for stretch in read_stretches(exp, "train"):
        may_overlap = len({u.recording for u in stretch.parts}) == 1 and all(u.end for u in stretch.parts)
        for place, u in enumerate(stretch.parts):
            span = (round(100 * u.start), round(100 * (u.end or 0))) if may_overlap else (place, place + 1)
            cuts.append(Cut(PIECES, u.id, stretch.id, *span))
            durations.append(u.seconds or np.nan)
    kinds = np.where(short_ones(np.array(durations), short_duration), "short", "long")
    return [
        TrainingCut(cut, kind, nominal, sides[cut.side]["development"], sides[cut.side]["reference"])
        for cut, kind, nominal in zip(cuts, kinds, nominal_seconds(np.array(durations)), strict=True)
    ]


@dataclass(frozen=True)
class _Supervectors:
    table: Table
    keys: Sequence[Key]

    def __getitem__(self, rows: Array, /) -> Array:
        out = np.empty((len(rows), self.table[self.keys[rows[0]]].size), np.float32)
        for place, row in enumerate(rows):
            out[place] = self.table[self.keys[row]].ravel()
        return out


def load_embeddings(exp: Experiment, extractor: str, keys: Sequence[Key]) -> Embeddings:
    folder = exp / f"ivectors/{extractor}"
    vectors = Table(folder, "ivector")
    durations = {name: read_text_table(folder / name / "utt2dur") for name in {name for name, _ in keys}}
    seconds = np.array([float(durations[name].get(key, "nan")) for name, key in keys])
    supervectors = _Supervectors(Table(folder, "supervector"), keys) if extractor == "best" else None
    return Embeddings(np.array([vectors[key] for key in keys]), seconds, supervectors)


def load_set(exp: Experiment, extractor: str, name: str) -> tuple[Embeddings, dict[str, int]]:
    """A set's embeddings, and the row of each id."""
    ids = list(Table(exp / f"ivectors/{extractor}", "ivector").index(name))
    return load_embeddings(exp, extractor, [(name, key) for key in ids]), {key: row for row, key in enumerate(ids)}


def load_training(exp: Experiment, extractor: str, short_duration: float) -> tuple[Embeddings, Labels, list[Cut]]:
    """With the short cuts of that one duration."""
    if extractor == GIVEN:
        chosen = _given_cuts(exp, short_duration)
    else:
        present = Table(exp / f"ivectors/{extractor}", "ivector")
        chosen = [
            c
            for c in training_cuts(exp, extractor)
            if c.cut.key in present and (c.kind != "short" or c.nominal == short_duration)
        ]
    sides, cuts = read_sides(exp), [c.cut for c in chosen]
    side_numbers = {name: place for place, name in enumerate(sides)}
    side = np.array([side_numbers[cut.side] for cut in cuts])

    def of_side(name: str) -> Array:
        return np.array([labels[name] for labels in sides.values()])

    speaker, local = (
        np.where(names == "", UNLABELLED, number(names))[side] for names in map(of_side, ("speaker", "local"))
    )
    labels = Labels(
        speaker=speaker,
        local=local,
        conversation=number(of_side("conversation"))[side],
        side=side,
        **{name: of_side(name)[side] for name in ("fold", "sex", "corpus", "agent")},
        **{name: np.array([getattr(cut, name) for cut in cuts]) for name in ("first", "stop")},
        **{
            name: np.array([getattr(c, name) for c in chosen])
            for name in ("kind", "nominal", "development", "reference")
        },
    )
    return load_embeddings(exp, extractor, [cut.key for cut in cuts]), labels, cuts
