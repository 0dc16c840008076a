"""What stage 6 leaves under places/: training voices, embedded as recorded and as heard in simulated places."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twinvox.backend.caution import PlaceSpace
from twinvox.backend.caution_training import Visit, learn_place_space
from twinvox.data.embeddings import Embeddings
from twinvox.errors import UnsupportedError
from twinvox.io.shards import Table
from twinvox.recipe.embedding_tables import load_embeddings
from twinvox.workflow.experiment import Experiment

PLACES = "places"
LESSONS, TRIALS = "lessons", "trials"  # its sets: what the directions are learnt from, and what the line is fitted on
RECORDED = -1  # in place of a place's number


@dataclass(frozen=True, order=True)
class Clip:
    group: int  # the voices that are heard together
    place: int
    side: int  # its line in data/train/sides.jsonl
    cut: int  # in a trial, 0 is the enrolment

    @property
    def id(self) -> str:
        return f"{self.group}_{self.place}_{self.side}_{self.cut}"

    @property
    def as_recorded(self) -> "Clip":
        return Clip(self.group, RECORDED, self.side, self.cut)


def _clips(table: Table, name: str) -> list[Clip]:
    """Those that held speech."""
    return sorted(Clip(*map(int, key.split("_"))) for key in table.index(name))


@dataclass(frozen=True)
class SimulatedPlaces:
    exp: Experiment

    @cached_property
    def _table(self) -> Table:
        return Table(self.exp / PLACES, "ivector")

    def _load(self, name: str, clips: list[Clip]) -> Embeddings:
        return load_embeddings(self.exp / PLACES, [(name, clip.id) for clip in clips])

    @cached_property
    def space(self) -> PlaceSpace:
        heard = set(_clips(self._table, LESSONS))
        placed = sorted(clip for clip in heard if clip.place != RECORDED and clip.as_recorded in heard)
        if not placed:
            raise UnsupportedError("too few speakers have enough speech to be heard in simulated places")
        clean = self._load(LESSONS, [clip.as_recorded for clip in placed])
        return learn_place_space(clean, self._load(LESSONS, placed), np.array([clip.place for clip in placed]))

    @property
    def tried_sides(self) -> list[int]:
        return sorted({clip.side for clip in _clips(self._table, TRIALS)})

    def visits(self, person_of_side: dict[int, int]) -> Iterator[list[Visit]]:
        """For each group of held-out voices: as recorded, and then in each of its places."""
        groups = defaultdict[int, dict[int, list[Clip]]](lambda: defaultdict(list))
        for clip in _clips(self._table, TRIALS):
            if clip.side in person_of_side:
                groups[clip.group][clip.place].append(clip)
        for places in (places for places in groups.values() if RECORDED in places):
            yield [
                Visit.of(
                    self._load(TRIALS, clips),
                    np.array([clip.cut == 0 for clip in clips]),
                    np.array([person_of_side[clip.side] for clip in clips]),
                    self.space,
                )
                for clips in places.values()
            ]
