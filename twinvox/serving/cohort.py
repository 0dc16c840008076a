"""A store's speakers as local voices. Nothing of it is saved, so a speaker who is removed is gone from it too."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xxhash

from twinvox.backend.local_voices import MIN_VOICES, LocalVoices
from twinvox.data.embeddings import Embedding, Embeddings
from twinvox.serving.model import Model
from twinvox.serving.records import Records, Row
from twinvox.serving.verdict import Finding

MOST_VOICES, MOST_RECORDINGS = 64, 4  # these bound the time of a verdict


class Cohort:
    @staticmethod
    def choose(records: Records, names: Sequence[str]) -> list[Row]:
        """A random sample, and always the same one. A speaker's row changes whenever its recordings do."""
        if len(names) <= MIN_VOICES:
            return []
        lots = np.fromiter(map(xxhash.xxh3_64_intdigest, map(str.encode, names)), np.uint64)
        return [records.row_of(names[row]) for row in np.argsort(lots)[:MOST_VOICES]]

    def __init__(self, model: Model, records: Records, speakers: list[Row]) -> None:
        self.speakers, self._model, self._names = speakers, model, [row[0] for row in speakers]
        voices = [records.recordings(name, latest=MOST_RECORDINGS) for name in self._names]
        self._voices = LocalVoices(model.scorer, model.rates, Embeddings.of_models(voices)) if voices else None

    def finding(self, name: str, enrolment: Sequence[Embedding], test: Embedding) -> Finding:
        """An adapted model keeps its own finding, with its measured rates, unless these voices call for more care."""
        model = self._model
        if self._voices is None:
            return model.finding(enrolment, test)
        seconds, raw = (sum(own.seconds for own in enrolment), test.seconds), model.scorer.scorer
        sides = raw.prepare(Embeddings.of_models([enrolment])), raw.prepare(Embeddings.stack([test]))
        lift = self._voices.lift(sides, seconds, np.array([own != name for own in self._names]))
        llr = model.scorer.calibration(raw.score(*sides) - lift, *seconds).item()
        adapted = Finding(llr, *seconds, "adapted", model.rates, model.system)
        if model.is_adapted and not lift:
            return adapted
        return replace(adapted, reference="store", rates=model.rates.without_misses())
