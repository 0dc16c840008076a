"""Score a list of trials. Each model and test is prepared once; the trials are then scored in blocks, as matrices."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.backend import sides
from twinvox.backend.scorer import Scorer, Side
from twinvox.data.embeddings import Embeddings
from twinvox.io.trials import Trials
from twinvox.progress import progress_bar

NO_EVIDENCE = 0.0
PREPARED_AT_ONCE = 4096
BLOCK_MODELS, BLOCK_TESTS = 1024, 4096
SMALL_BLOCK_CELLS = 16384  # scoring this many costs little more than calling the scorer at all
CELLS_PER_TRIAL = 16  # a larger block is split if it has more


@dataclass(frozen=True)
class Prepared:
    side: Side
    rows: Array  # for each model or test of the list, its row in `side`; -1 if it had no speech


def _prepare(scorer: Scorer, embeddings: Embeddings, members: Sequence[Sequence[int]], enrolment: bool) -> Prepared:
    """`members` holds the rows of `embeddings` that make up each model or test."""
    heard = [rows for rows in members if rows]
    parts = []
    with progress_bar("preparing", len(heard)) as bar:
        for run in sides.slices(len(heard), PREPARED_AT_ONCE):
            sizes = [len(rows) for rows in heard[run]]
            models = np.repeat(np.arange(len(sizes)), sizes) if enrolment else None
            parts.append(scorer.prepare(embeddings.take(np.concatenate(heard[run]), models)))
            bar.update(len(sizes))
    has_speech = np.array([bool(rows) for rows in members])
    rows = np.where(has_speech, np.cumsum(has_speech) - 1, -1).astype(np.int32)
    return Prepared(sides.join(parts) if parts else None, rows)


def prepare_models(scorer: Scorer, trials: Trials, enrol: Embeddings, rows: Mapping[str, Sequence[int]]) -> Prepared:
    return _prepare(scorer, enrol, [rows.get(name, []) for name in trials.models], enrolment=True)


def prepare_tests(scorer: Scorer, trials: Trials, test: Embeddings, rows: Mapping[str, int]) -> Prepared:
    return _prepare(scorer, test, [[rows[name]] if name in rows else [] for name in trials.tests], enrolment=False)


def _distinct(values: Array) -> tuple[Array, Array]:
    """np.unique with its inverse; by counting where that is quicker than sorting."""
    if values.max() > len(values):
        return np.unique(values, return_inverse=True)
    present = np.bincount(values) > 0
    return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1)[values]


@dataclass(frozen=True)
class _Block:
    lines: Array  # of the trial list
    models: Array  # the rows of the two prepared sides that those need
    tests: Array
    cells: tuple[Array, Array]  # each line's place in their matrix


def _blocks(lines: Array, model_rows: Array, test_rows: Array) -> Iterator[_Block]:
    """Halve until a block is small, or fits in memory and is full enough of trials to be worth its matrix."""
    (models, row), (tests, column) = _distinct(model_rows[lines]), _distinct(test_rows[lines])
    too_sparse = len(models) * len(tests) > max(SMALL_BLOCK_CELLS, CELLS_PER_TRIAL * len(lines))
    if too_sparse or len(models) > BLOCK_MODELS:
        first_half = row < len(models) // 2
    elif len(tests) > BLOCK_TESTS:
        first_half = column < len(tests) // 2
    else:
        yield _Block(lines, models, tests, (row, column))
        return
    del row, column
    yield from _blocks(lines[first_half], model_rows, test_rows)
    yield from _blocks(lines[~first_half], model_rows, test_rows)


def score_trials(scorer: Scorer, trials: Trials, models: Prepared, tests: Prepared) -> tuple[Array, int]:
    """The scores, and how many are NO_EVIDENCE because one side had no speech."""
    model_rows, test_rows = models.rows[trials.model], tests.rows[trials.test]
    heard = np.flatnonzero((model_rows >= 0) & (test_rows >= 0)).astype(np.int32)
    scores = np.full(len(trials.model), NO_EVIDENCE, np.float32)
    with progress_bar("scoring", len(heard)) as bar:
        for block in _blocks(heard, model_rows, test_rows) if len(heard) else ():
            matrix = scorer.score(sides.take(models.side, block.models), sides.take(tests.side, block.tests))
            scores[block.lines] = matrix[block.cells]
            bar.update(len(block.lines))
    return scores, len(scores) - len(heard)
