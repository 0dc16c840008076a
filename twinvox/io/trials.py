"""Trial lists: Kaldi's `model test target`, VoxCeleb's `1 a.wav b.wav`, or pairs with no label."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count
from operator import itemgetter
from pathlib import Path, PurePosixPath

import numpy as np

from twinvox.arrays import Array
from twinvox.errors import Faults, InputError
from twinvox.io.fields import Chunk, read_chunks
from twinvox.workflow.files import read_json, write_json

LABELS = dict.fromkeys(["target", "tgt", "tar", "true", "1"], 1) | dict.fromkeys(
    ["nontarget", "non-target", "non_target", "imp", "impostor", "imposter", "non", "false", "0"], 0
)
NO_LABEL = -1
FIELDS_SHOWN = 6  # of a line that cannot be read
SCORE_DECIMALS = 5
SCORE_LINE = f"%s %s %.{SCORE_DECIMALS}f\n".encode()
LINES_PER_WRITE = 4096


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

    def __init__(self, path: Path, place: int, known: Collection[str], what: str, faults: Faults) -> None:
        self._path, self._place, self._known, self._what, self._faults = path, place, known, what, faults
        self._numbers = defaultdict[str, int](count().__next__)
        self.ids: list[str] = []

    @property
    def written(self) -> list[str]:
        return list(self._numbers)

    def read(self, chunk: Chunk) -> Array:
        words = map(itemgetter(self._place), chunk.rows)
        numbers = np.fromiter(map(self._numbers.__getitem__, words), np.int32)
        for row in np.flatnonzero(numbers >= len(self.ids)).tolist():
            if numbers[row] == len(self.ids):  # its first use
                self.ids.append(self._known_id(chunk.rows[row][self._place], chunk.numbers[row]))
        return numbers

    def _known_id(self, word: str, line: int) -> str:
        if word in self._known:
            return word
        for spelling in _spellings(word):
            if spelling in self._known:
                return spelling
        self._faults.append(f"{self._path}, line {line}: '{word}' is no {self._what}. Add it, or drop its trials.")
        return word


def _labels(rows: Sequence[Sequence[str]], place: int) -> Array:
    words = list(map(itemgetter(place), rows))
    meanings = {word: LABELS.get(word.lower(), NO_LABEL) for word in set(words)}
    return np.fromiter(map(meanings.__getitem__, words), np.int8)


def _label_column(head: Chunk, tests: Collection[str]) -> int | None:
    """0 in VoxCeleb's form, 2 in Kaldi's, None for bare pairs. Ids such as 0 and 1 look like labels too."""
    if len(head.rows[0]) != 3:
        return None
    triples = [row for row in head.rows if len(row) == 3]
    in_first, in_last = (np.count_nonzero(_labels(triples, place) != NO_LABEL) for place in (0, 2))
    if in_first == in_last:
        return 2 if triples[0][1] in tests else 0
    return 0 if in_first > in_last else 2


def _cause(row: Sequence[str], label_column: int | None) -> str:
    if len(row) > 3:
        return f"it has {len(row)} columns, and a trial has two or three; drop any score, sex or channel"
    if len(row) == 1:
        return "it has one column; spaces or tabs separate them"
    if label_column is None:
        return "it has a third column, and the first line has none"
    return f"'{row[label_column]}' is no label" if len(row) == 3 else "it has no label, and the first line has one"


def _checked_labels(path: Path, chunk: Chunk, label_column: int | None) -> Array:
    """The label of each row, 0 for bare pairs. Refuses the first line that is not in the list's form."""
    width = 2 if label_column is None else 3
    fits = np.fromiter(map(len, chunk.rows), int) == width
    labels = np.where(fits, 0, NO_LABEL).astype(np.int8)
    if label_column is not None:
        labels[fits] = _labels(list(compress(chunk.rows, fits.tolist())), label_column)
    if len(bad := np.flatnonzero(labels == NO_LABEL)):
        row = chunk.rows[bad[0]]
        shown = " ".join(row[:FIELDS_SHOWN])
        raise InputError(
            f"{path}, line {chunk.numbers[bad[0]]}: cannot read '{shown}': {_cause(row, label_column)}. "
            "Write every line as 'model test target|nontarget', or as '1|0 model test', or as 'model test'."
        )
    return labels


def read_trials(path: Path, models: Collection[str], tests: Collection[str], faults: Faults) -> Trials:
    """`models` holds the enrolment directory's speakers and, for lists of pairs of files, its utterances."""
    chunks = read_chunks(path)
    if (head := next(chunks, None)) is None:
        raise InputError(f"{path} lists no trial.")
    label_column = _label_column(head, tests)
    model_column = 1 if label_column == 0 else 0
    left = _Column(path, model_column, models, "speaker or utterance of --enroll", faults)
    right = _Column(path, model_column + 1, tests, "utterance of --test", faults)
    parts = []
    for chunk in chain([head], chunks):
        labels = _checked_labels(path, chunk, label_column)
        parts.append((left.read(chunk), right.read(chunk), labels))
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
    spelled: Sequence[Sequence[str]] = trials.written or (trials.models, trials.tests)
    models, tests = (np.array([name.encode() for name in names], object) for names in spelled)
    with open(path, "wb") as file:
        for start in range(0, len(scores), LINES_PER_WRITE):
            rows = slice(start, start + LINES_PER_WRITE)
            rounded = scores[rows].astype(float).round(SCORE_DECIMALS) + 0.0  # adding 0 turns -0 into 0
            cells = np.column_stack([models[trials.model[rows]], tests[trials.test[rows]], rounded])
            template = SCORE_LINE * len(cells)  # one formatting call for many lines takes half the time
            file.write(template % tuple(cells.ravel().tolist()))
