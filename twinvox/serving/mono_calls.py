"""Diarize an archive of calls for training, on several threads. What is done outlives a stopped run."""

import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import twinvox
from twinvox.diarization.named_turns import Diarization
from twinvox.io.rttm import Turn
from twinvox.serving import model_folder
from twinvox.serving.diarizing import check_count
from twinvox.serving.model import Model
from twinvox.workflow.digests import digest_of
from twinvox.workflow.files import read_json, write_json

LEAST_TURN_SECONDS, LEAST_SPEAKER_SECONDS = 0.7, 4.0  # less is too likely to be somebody else's


@dataclass(frozen=True)
class Call:
    turns: list[Turn]
    sure_turns: list[Turn]  # those that may train
    directions: dict[str, list[float]]  # of each speaker who has any of those

    @staticmethod
    def load(path: Path) -> "Call":
        saved = read_json(path)
        turns, sure_turns = ([Turn(**turn) for turn in saved[name]] for name in ("turns", "sure_turns"))
        return Call(turns, sure_turns, saved["directions"])


def _diarize(model: Model, path: Path, speakers: int | None) -> Call:
    timeline = model.diarizer.timeline(model.open_audio(path), path, speakers)
    found, sure_turns, directions = Diarization.of(timeline), [], {}
    sure = [turn for turn in Diarization.of(timeline.only_sure()).turns if turn.end - turn.start >= LEAST_TURN_SECONDS]
    for name, direction in zip(found.speakers, timeline.directions, strict=True):
        own = [turn for turn in sure if turn.speaker == name]
        if sum(turn.end - turn.start for turn in own) >= LEAST_SPEAKER_SECONDS:
            sure_turns += own
            directions[name] = direction.round(5).tolist()
    return Call(found.turns, sure_turns, directions)


class CallDiarizer:
    """It keeps each call's result in a hidden folder beside `out`, until `forget`."""

    def __init__(self, folder: Path, speakers: int | None, out: Path) -> None:
        check_count(speakers)
        model, self._speakers = model_folder.load(folder), speakers
        self._model = replace(model, extractor=model.listener.extractor.for_jobs())  # each caller is one core
        self._made_with = [model_folder.fingerprint(folder), speakers, twinvox.__version__]
        self._kept = out.resolve().with_name(f".{out.resolve().name}.diarized")

    def __call__(self, path: Path, digest: str) -> Call:
        """`digest` is that of its samples."""
        if not (kept := self._kept / f"{digest_of([digest, *self._made_with])}.json").exists():
            call = _diarize(self._model, path, self._speakers)
            self._kept.mkdir(mode=0o700, exist_ok=True)
            write_json(kept, asdict(call))
        return Call.load(kept)

    def forget(self) -> None:
        shutil.rmtree(self._kept, ignore_errors=True)
