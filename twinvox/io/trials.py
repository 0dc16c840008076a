"""Trial lists: Kaldi's `model test target`, VoxCeleb's `1 a.wav b.wav`, or pairs with no label."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePosixPath

import numpy as np

from twinvox.arrays import Array
from twinvox.errors import Faults, InputError
from twinvox.io.tokens import Chunk, read_chunks, write_scored_pairs
from twinvox.workflow.files import read_json, write_json

LABELS = dict.fromkeys(["target", "tgt", "tar", "true", "1"], 1) | dict.fromkeys(
    ["nontarget", "non-target", "non_target", "imp", "impostor", "imposter", "non", "false", "0"], 0
)


@dataclass(frozen=True)
class Trials:
    models: Sequence[str]
    tests: Sequence[str]
    model: Array  # for each trial, an index into `models`
    test: Array
    target: Array | None
    written: Sequence[Sequence[str]] | None = None  # `models` and `tests` as the user's list spells them


def _spellings(word: str) -> list[str]:
    """A VoxCeleb list says id1/video/1.wav where Kaldi's recipe has the id id1-video-1."""
    bare = word.replace("\\", "/").removesuffix(PurePosixPath(word).suffix)
    return [word, bare, bare.replace("/", "-")]


class _Column:
    """Numbers the ids of one column in order of first use, and notes each unknown one once."""

    def __init__(self, path: Path, known: Collection[str], what: str, faults: Faults) -> None:
        self._path, self._known, self._what, self._faults = path, known, what, faults
        self._numbers: dict[str, int] = {}
        self.ids: list[str] = []
        self.written: list[str] = []

    def read(self, chunk: Chunk, codes: Array) -> Array:
        numbers = np.zeros(len(chunk.words), np.int32)
        for code in np.flatnonzero(np.bincount(codes)).tolist():
            word = chunk.words[code]
            if word not in self._numbers:
                found = word if word in self._known else next((s for s in _spellings(word) if s in self._known), None)
                if found is None:
                    line = f", line {chunk.numbers[np.argmax(codes == code)]}" if len(self._faults) < 100 else ""
                    self._faults.append(f"{self._path}{line}: '{word}' is no {self._what}. Add it, or drop its trials.")
                self._numbers[word] = len(self.ids)
                self.ids.append(found or word)
                self.written.append(word)
            numbers[code] = self._numbers[word]
        return numbers[codes]


def _labels(chunk: Chunk, column: int) -> Array:
    return np.array([LABELS.get(word.lower(), -1) for word in chunk.words], np.int8)[chunk.codes[:, column]]


def _label_column(chunk: Chunk, tests: Collection[str]) -> int | None:
    if chunk.fields[0] != 3:
        return None
    first, last = (np.mean(_labels(chunk, column) >= 0) for column in (0, 2))
    return 0 if first > last or (first == last and chunk.words[chunk.codes[0, 1]] not in tests) else 2


def read_trials(path: Path, models: Collection[str], tests: Collection[str], faults: Faults) -> Trials:
    """`models` holds the enrolment directory's speakers and, for lists of pairs of files, its utterances."""
    chunks = read_chunks(path)
    if (head := next(chunks, None)) is None:
        raise InputError(f"{path} lists no trial.")
    label_column = _label_column(head, tests)
    width, offset = 2 if label_column is None else 3, int(label_column == 0)
    left = _Column(path, models, "speaker or utterance of --enroll", faults)
    right = _Column(path, tests, "utterance of --test", faults)
    parts = []
    for chunk in chain([head], chunks):
        labels = np.zeros(len(chunk.codes), np.int8) if label_column is None else _labels(chunk, label_column)
        if len(bad := np.flatnonzero((chunk.fields != width) | (labels < 0))):
            shown = " ".join(chunk.words[code] for code in chunk.codes[bad[0]] if code >= 0)
            raise InputError(
                f"{path}, line {chunk.numbers[bad[0]]}: cannot read '{shown}'. Write every line as "
                "'model test target|nontarget', or as '1|0 model test', or as 'model test'."
            )
        parts.append((left.read(chunk, chunk.codes[:, offset]), right.read(chunk, chunk.codes[:, offset + 1]), labels))
    model, test, labels = map(np.concatenate, zip(*parts, strict=True))
    if label_column is not None and labels.min() == labels.max():
        kind = "target" if labels[0] else "non-target"
        faults.append(
            f"{path}: every trial is a {kind}. Error rates need both kinds; for scores alone, drop the labels."
        )
    target = None if label_column is None else labels.astype(bool)
    return Trials(left.ids, right.ids, model, test, target, (left.written, right.written))


def trial_lines(trials: Iterable[tuple[str, str, bool]]) -> Iterable[str]:
    return (f"{model} {test} {'target' if target else 'nontarget'}" for model, test, target in trials)


def save_trials(stem: Path, trials: Trials) -> None:
    write_json(stem.with_suffix(".json"), {"models": trials.models, "tests": trials.tests, "written": trials.written})
    with open(stem.with_suffix(".npy"), "wb") as file:
        for column in (trials.model, trials.test, np.zeros(0, bool) if trials.target is None else trials.target):
            np.save(file, column)


def load_trials(stem: Path) -> Trials:
    names = read_json(stem.with_suffix(".json"))
    with open(stem.with_suffix(".npy"), "rb") as file:
        model, test, target = (np.load(file) for _ in range(3))
    return Trials(names["models"], names["tests"], model, test, target if len(target) else None, names["written"])


def write_scores(path: Path, trials: Trials, scores: Array) -> None:
    """In the order, and with the ids, of the trial list."""
    names: Sequence[Sequence[str]] = trials.written or (trials.models, trials.tests)
    write_scored_pairs(path, names[0], trials.model, names[1], trials.test, scores)
