"""utils/compare_experiments.py, on synthetic vectors."""

import numpy as np
import pytest
from helpers import lists, recipe, run, scores, write, write_vectors
from hypothesis import given
from hypothesis import strategies as st

from twinvox.evaluation.bootstrap import speaker_draws
from twinvox.evaluation.metrics import DEFAULT_COST, Roc
from twinvox.evaluation.pairing import shared_lines
from twinvox.evaluation.summary import min_cllr, min_dcf
from twinvox.io.trials import Trials
from twinvox.io.tsv import read_tsv

TOOL = "utils/compare_experiments.py"
PAIRS = [(model, test) for model in range(40) for test in range(120)]


def experiment(folder, noise, pairs, is_target=lambda model, test: model == test % 40):
    voices, hiss = (
        np.random.default_rng(0).standard_normal((40, 30)),
        np.random.default_rng(1).standard_normal((160, 30)),
    )
    vectors = np.tile(voices, (4, 1)) + noise * hiss
    write_vectors(folder / "enroll", {f"e{n}": vectors[120 + n] for n in range(40)}, [f"s{n}" for n in range(40)])
    write_vectors(folder / "test", {f"t{n}": vectors[n] for n in range(120)}, [f"s{n % 40}" for n in range(120)])
    write(folder, trials=[f"s{m} t{t} {'non' * (not is_target(m, t))}target" for m, t in pairs])
    given = [*lists(folder, ("enroll", "test", "trials")), "--vectors", "vectors.npz", "--exp", folder / "exp"]
    recipe(*given, "--stop-stage", 9)
    run("steps/compute_metrics.py", *given)
    return folder / "exp"


def test_only_shared_trials_count_and_the_better_experiment_is_named(tmp_path):
    first, second = experiment(tmp_path / "a", 1.3, PAIRS[:4000]), experiment(tmp_path / "b", 0.9, PAIRS[:799:-1])
    assert "3,200 at full" in run(TOOL, first, second, "--tsv", tmp_path / "out.tsv").stdout
    eer, cost = read_tsv(tmp_path / "out.tsv")
    shared, target = PAIRS[800:4000], np.array([model == test % 40 for model, test in PAIRS[800:4000]])
    for column, known in (("a", scores(first, "cosine-raw")), ("b", scores(second, "cosine-raw"))):
        roc = Roc(np.array([known[f"s{model}", f"t{test}"] for model, test in shared]), target)
        assert [float(row[column]) for row in (eer, cost)] == pytest.approx(
            [100 * roc.eer, roc.min_dcf(DEFAULT_COST)], abs=1e-3
        )
    assert eer["better"] == "B"
    assert run(TOOL, first, first).stdout.count("0.00 (0.00 to 0.00)   cannot tell") == 1

    assert "--pair" in run(TOOL, first, second, "--pair", "cosine-raw", "best", status=2).said
    assert "no current results.tsv" in run(TOOL, first, tmp_path / "a", status=2).said
    disputed = experiment(tmp_path / "c", 1, PAIRS[3990:], lambda model, test: model == test % 40 or test == 30)
    assert "'s33 t30' is a target in only one" in run(TOOL, first, disputed, status=2).said
    assert "do not share" in run(TOOL, first, experiment(tmp_path / "d", 1, PAIRS[4000:]), status=2).said


def trials_of(pairs):
    models, tests = (list(dict.fromkeys(column)) for column in zip(*pairs, strict=True))
    numbers = np.array([(models.index(model), tests.index(test)) for model, test in pairs], np.int32)
    return Trials(models, tests, *numbers.T, None)


@given(*[st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("cdefg")), min_size=1)] * 2)
def test_shared_lines_are_those_of_a_literal_search(first, second):
    expected = [(first.index(pair), second.index(pair)) for pair in dict.fromkeys(first) if pair in second]
    assert list(zip(*shared_lines(trials_of(first), trials_of(second)), strict=True)) == expected


def test_resampled_costs_are_those_of_the_trials_repeated_by_their_speakers_draws():
    enrolled, tested = np.random.default_rng(0).integers(12, size=(2, 3000))
    target = enrolled == tested
    values = np.float32(4 * target + np.random.default_rng(1).standard_normal(3000))
    costs, cllrs = (measure(values, target, (enrolled, tested)).resampled for measure in (min_dcf, min_cllr))
    for number, draws in enumerate(speaker_draws(12).T[:20].astype(int)):
        rows = np.repeat(np.arange(3000), draws[enrolled] * np.where(target, 1, draws[tested]))
        roc = Roc(values[rows], target[rows])
        assert (costs[number], cllrs[number]) == pytest.approx((roc.min_dcf(DEFAULT_COST), roc.min_cllr), abs=0.005)
