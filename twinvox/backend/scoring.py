"""Score a trial list block by block, as matrix products."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from twinvox.arrays import Array
from twinvox.data.embeddings import Embeddings
from twinvox.groups import number
from twinvox.io.trials import Trials

NO_EVIDENCE = 0.0
BLOCK_MODELS, BLOCK_TESTS = 1024, 4096


def _distinct(values: Array, size: int) -> tuple[Array, Array]:
    """np.unique with its inverse, for numbers below `size`, with no sort."""
    present = np.zeros(size, bool)
    present[values] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1)[values]


def score_trials(
    score: Callable[[Embeddings, Embeddings], Array],
    trials: Trials,
    enrol: Embeddings,
    enrol_rows: Mapping[str, Sequence[int]],
    test: Embeddings,
    test_rows: Mapping[str, int],
) -> tuple[Array, int]:
    """The scores, and how many are NO_EVIDENCE because a model or a test has no row, having had no speech."""
    members = [enrol_rows.get(name, []) for name in trials.models]
    row_of_test = np.array([test_rows.get(name, -1) for name in trials.tests])
    model_block = np.where([len(rows) for rows in members], np.arange(len(members)) // BLOCK_MODELS, -1).astype(
        np.int16
    )
    test_block = np.where(row_of_test >= 0, np.arange(len(row_of_test)) // BLOCK_TESTS, -1).astype(np.int16)
    scores, missing = np.full(len(trials.model), NO_EVIDENCE, np.float32), len(trials.model)
    model_blocks = model_block[trials.model]
    for i in range(model_block.max() + 1):
        strip = np.flatnonzero(model_blocks == i)
        test_blocks = test_block[trials.test[strip]]
        for j in range(test_block.max() + 1):
            if not len(lines := strip[test_blocks == j]):
                continue
            models, row = _distinct(trials.model[lines], len(members))
            tests, column = _distinct(trials.test[lines], len(row_of_test))
            owners = np.repeat(models, [len(members[model]) for model in models])
            side = enrol.take(np.concatenate([members[model] for model in models]), number(owners))
            scores[lines] = score(side, test.take(row_of_test[tests]))[row, column]
            missing -= len(lines)
    return scores, missing
