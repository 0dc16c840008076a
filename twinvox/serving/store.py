"""Enrolled speakers, and verdicts on them. Once there are enough, each verdict is measured against the others."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.sides import slices
from twinvox.data.embeddings import Embedding
from twinvox.diarization.named_turns import Diarization, labels_for
from twinvox.errors import InputError
from twinvox.serving.blends import check_one_speaker
from twinvox.serving.cohort import Cohort
from twinvox.serving.copies import are_new, check_fresh
from twinvox.serving.listening import NoSpeechError
from twinvox.serving.model import Enrolment, File, Model, as_list, source_of
from twinvox.serving.records import Records, Speaker, checked_name, open_records
from twinvox.serving.verdict import Rule, Verdict, judge

BLOCK_SPEAKERS = 512
SHORTLIST = 200  # the speakers nearest by cosine get the full score
ANCHORS = 20  # a new recording is compared with at most this many of its name's, the first
NAMING_SECONDS = 30  # of a diarized speaker; more changes little


class OtherSpeakerError(InputError):
    code = "other_speaker"


@dataclass(frozen=True)
class Identification(Verdict):
    """The verdict on the likeliest speaker."""

    name: str | None  # None unless it is accepted
    candidates: list[tuple[str, float]]  # the shortlist with its log ratios, likeliest first
    enrolled: int


def _nearest_by_cosine(vectors: Array, test: Array, centre: Array) -> Array:
    """In blocks, as a centred copy of all the vectors would cost more than their products."""
    blocks = (vectors[rows] - centre for rows in slices(len(vectors), BLOCK_SPEAKERS))
    nearness = [own @ (test - centre) / np.sqrt(np.maximum(np.vecdot(own, own), 1e-30)) for own in blocks]
    return np.argsort(-np.concatenate(nearness))[:SHORTLIST]


def _check_one_voice(cohort: Cohort, name: str, kept: Sequence[Embedding], new: Embedding, source: object) -> None:
    if (llr := cohort.finding(name, kept, new).llr) < 0:
        raise OtherSpeakerError(
            f"{source} does not sound like the other recordings of '{name}' (log ratio {llr:.2f}), so nothing "
            "was added. Check the name and the recordings; if all are right, give --force."
        )


class Store:
    """Each call is one transaction, so a store can stay open while other programs use its file."""

    def __init__(self, path: str | os.PathLike[str], model: Model) -> None:
        self.path, self.model = Path(path), model
        self._cohort: Cohort | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._cohort = None

    def _current_cohort(self, records: Records, names: Sequence[str] = ()) -> Cohort:
        """It is prepared again only when its speakers have changed. `names` are all the store's, if at hand."""
        speakers, cohort = Cohort.choose(records, names or records.names()), self._cohort
        if cohort is None or cohort.speakers != speakers:
            cohort = self._cohort = Cohort(self.model, records, speakers)
        return cohort

    def enroll(self, name: str, recordings: Enrolment, force: bool = False, sources: Sequence[object] = ()) -> int:
        """Adds all or none, and returns how many were new. `sources` names them in an error."""
        name, recordings = checked_name(name), as_list(recordings)
        if not recordings:
            raise InputError(f"there is no recording to enrol '{name}' on. Give one or more.")
        sources = sources or [f"recording {number + 1}" for number in range(len(recordings))]
        for recording, source in () if force else zip(recordings, sources, strict=True):
            check_one_speaker(recording, source)
        with open_records(self.path, self.model, write=True) as records:
            before = records.recordings(name, missing_ok=True)
            rows = np.flatnonzero(are_new(recordings, before, self.model)).tolist()
            everything = [*before, *(recordings[row] for row in rows)]
            cohort = None if force or len(everything) < 2 else self._current_cohort(records)
            for place, row in enumerate(rows, len(before)):
                if cohort and place:
                    _check_one_voice(cohort, name, everything[: min(place, ANCHORS)], recordings[row], sources[row])
            records.add(name, everything[len(before) :])
        return len(rows)

    def verify(self, name: str, test: Embedding, rule: Rule | None = None) -> Verdict:
        """With no `rule`, by the one that is saved with the store."""
        name = checked_name(name)
        check_one_speaker(test, "the test")
        with open_records(self.path, self.model) as records:
            enrolment, cohort, rule = records.recordings(name), self._current_cohort(records), rule or records.rule
        check_fresh(test, name, enrolment, self.model)
        return judge(cohort.finding(name, enrolment, test), rule or Rule())

    def identify(self, test: Embedding, rule: Rule | None = None) -> Identification:
        check_one_speaker(test, "the test")
        return self._identify(test, rule, must_be_fresh=True)

    def _identify(self, test: Embedding, rule: Rule | None, must_be_fresh: bool) -> Identification:
        with open_records(self.path, self.model) as records:
            names, vectors = records.pooled_vectors()
            rows = _nearest_by_cosine(vectors, test.vector, self.model.centre.astype(np.float32))
            shortlist = {names[row]: records.recordings(names[row]) for row in rows}
            cohort, rule = self._current_cohort(records, names), rule or records.rule
        ratios = dict(zip(shortlist, self.model.score_each(list(shortlist.values()), test).tolist(), strict=True))
        name, *others = sorted(ratios, key=lambda name: -ratios[name])
        if must_be_fresh:
            check_fresh(test, name, shortlist[name], self.model)
        verdict = judge(cohort.finding(name, shortlist[name], test), rule or Rule(), len(names))
        # What the local voices have taken off the first comes off all alike.
        candidates = [(own, verdict.llr + (ratios[own] - ratios[name])) for own in (name, *others)]
        found = name if verdict.accept else None
        return Identification(**vars(verdict), name=found, candidates=candidates, enrolled=len(names))

    def diarize(
        self, path: File, speakers: int | None = None, channel: int | None = None, rule: Rule | None = None
    ) -> Diarization:
        """As the model does, but a speaker whom `identify` would accept has that name."""
        source, diarizer = source_of(path), self.model.diarizer
        timeline = diarizer.timeline(part := self.model.open_audio(source, channel, mix=True), source, speakers)
        names: list[str | None] = [None] * timeline.speakers
        for speaker in range(timeline.speakers):
            with suppress(NoSpeechError):
                voice = diarizer.voice(part, timeline, speaker, source, NAMING_SECONDS)
                names[speaker] = self._identify(voice, rule, must_be_fresh=False).name
        return Diarization.of(timeline, channel, labels_for(names))

    def remove(self, name: str) -> None:
        with open_records(self.path, write=True) as records:
            records.remove(checked_name(name))
        self._cohort = None

    def speakers(self) -> list[Speaker]:
        if not (self.path.exists() and self.path.stat().st_size):
            return []
        with open_records(self.path, self.model) as records:
            return records.speakers()

    def recordings(self, name: str) -> list[Embedding]:
        with open_records(self.path, self.model) as records:
            return [replace(own, fingerprints=None) for own in records.recordings(checked_name(name))]

    @property
    def rule(self) -> Rule | None:
        """The one that is saved with the store. Assigning saves another, and None drops it."""
        with open_records(self.path, self.model) as records:
            return records.rule

    @rule.setter
    def rule(self, rule: Rule | None) -> None:
        with open_records(self.path, self.model, write=True) as records:
            records.save_rule(rule)
