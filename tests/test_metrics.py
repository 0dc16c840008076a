from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llreval.cllr import cllr, min_cllr
from llreval.pav_rocch import PAV, ROCCH
from scipy.optimize import brentq
from scipy.stats import norm
from sklearn.metrics import roc_curve

from twinvox.errors import InputError
from twinvox.evaluation.bootstrap import resampled_rates, speaker_draws
from twinvox.evaluation.metrics import COSTS, Cost, Roc
from twinvox.evaluation.people import people_of
from twinvox.evaluation.rates import measure_rates
from twinvox.evaluation.summary import USUAL_RATES, eer_percent, threshold_rows
from twinvox.io.trials import Trials
from twinvox.serving.verdict import Finding, Rule, judge


def trials(seed, speakers=30, each=6, gap=2.5):
    """Some speakers are harder than others, which is why trials are not independent."""
    rng = np.random.default_rng(seed)
    left, right = (axis.ravel() for axis in np.indices((speakers, speakers, each))[:2])
    ease = rng.normal(0, 0.7, speakers)
    scores = rng.standard_normal(len(left)) + np.where(left == right, gap + ease[left], 0)
    return np.float32(scores), left == right, (left, right)


@given(st.integers(0, 999), st.sampled_from([0, 1, 6]))
def test_metrics_agree_with_scikit_learn_and_llreval_also_with_ties(seed, decimals):
    scores, target, _ = trials(seed, speakers=12)
    scores = np.float64(scores).round(decimals)
    roc, (false_accept, hit, _) = Roc(scores, target), roc_curve(target, scores)
    steps = np.linspace(0, 1, len(hit))
    crossing = brentq(lambda at: np.interp(at, steps, false_accept + hit - 1), 0, 1)
    assert roc.eer == pytest.approx(np.interp(crossing, steps, false_accept))
    pav = PAV(scores, target.astype(int))
    for cost in COSTS.values():
        effective = 1 / (1 + np.exp(cost.threshold))
        assert roc.min_dcf(cost) == pytest.approx(ROCCH(pav).Bayes_error_rate(-cost.threshold) / effective)
    assert roc.cllr == pytest.approx(cllr(scores[target], scores[~target]))
    assert roc.min_cllr == pytest.approx(min_cllr(pav))


def test_figures_worked_by_hand():
    roc = Roc(np.array([5.0, 3, 1, 6, 4.7, 0, -1, -2]), np.arange(8) < 4)
    assert roc.eer == 0.25
    assert roc.actual_dcf(Cost(0.01)) == pytest.approx(0.5 + 99 * 0.25)  # the threshold is log 99 = 4.6
    assert roc.min_dcf(Cost(0.01)) == 0.5
    assert Roc(np.zeros(4), np.arange(4) < 2).eer == 0.5
    assert Roc(np.arange(4.0), np.arange(4) > 1).eer == 0


def test_min_cllr_runs_from_0_for_parted_scores_to_1_for_useless_ones():
    assert Roc(np.arange(4.0), np.arange(4) > 1).min_cllr == 0
    assert Roc(np.arange(4.0), np.arange(4) < 2).min_cllr == pytest.approx(1)
    assert Roc(np.zeros(4), np.arange(4) < 1).min_cllr == pytest.approx(1)


def spoken(speaker, person="", sex=""):
    return SimpleNamespace(speaker=speaker, person=person, sex=sex)


@pytest.mark.parametrize(
    ("target", "of_model", "of_test", "model_sex"),
    [
        (np.array([True, True, False, False]), [0, 1, 0, 2], [0, 1, 3], ["f", "m", "f", ""]),
        (None, [0, 1, 2, 3], [4, 1, 5], ["", "m", "", ""]),
    ],
    ids=["labels", "no labels"],
)
def test_a_name_or_a_chain_of_target_trials_makes_one_person(target, of_model, of_test, model_sex):
    members = {"a": [spoken("ann")], "b": [spoken("b-call", person="bob")], "c": [spoken("cat")], "d": [spoken("dan")]}
    tests = {"x": spoken("xena", sex="f"), "y": spoken("bob", sex="m"), "z": spoken("zed")}
    listed = Trials(list(members), list(tests), np.array([0, 2, 1, 3]), np.array([0, 0, 0, 2]), target)
    people = people_of(listed, members, tests)
    assert people.of_model.tolist() == of_model
    assert people.of_test.tolist() == of_test
    assert people.model_sex.tolist() == model_sex


def test_resampled_rates_equal_scikit_learn_with_each_speakers_weight():
    scores, target, (left, right) = trials(0)
    order, thresholds = np.random.default_rng(0).permutation(len(scores)), np.sort(scores)[[4000, 5000, 5300]]
    miss, false_accept = resampled_rates(scores[order], target[order], (left[order], right[order]), thresholds)
    for k, draws in enumerate(speaker_draws(30).T[:5].astype(int)):
        weights = draws[left] * np.where(target, 1, draws[right])
        their_false_accept, hit, at = roc_curve(target, scores, sample_weight=weights, drop_intermediate=False)
        points = [np.flatnonzero(at >= threshold)[-1] for threshold in thresholds]
        np.testing.assert_allclose([miss[k], false_accept[k]], [1 - hit[points], their_false_accept[points]], atol=1e-9)


def test_intervals_cover_the_true_eer_about_95_times_in_100():
    truth = 100 * norm.cdf(-2.5 / (1 + np.hypot(1, 0.7)))
    bounds = np.array([eer_percent(*trials(seed)).bounds for seed in range(100)])
    assert 88 <= np.sum((bounds[:, 0] < truth) & (truth < bounds[:, 1])) <= 99


def test_pairing_shows_a_difference_that_the_two_intervals_hide():
    worse, better = (eer_percent(*trials(0, each=20, gap=gap)) for gap in (2.3, 2.6))
    assert worse.bounds[0] < better.bounds[1]
    assert (worse - better).sign == 1
    assert (worse - worse).sign == 0


def rates(speakers, misses=True):
    scores, target, people = trials(0, speakers)
    return measure_rates(scores, target, people, np.full((len(scores), 2), 10.0), np.zeros(len(scores)), misses)


def finding(llr, rates):
    return Finding(llr, 10, 10, "adapted", rates, "cosine")


def test_each_threshold_of_the_table_is_the_lowest_that_keeps_to_its_rate():
    scores, target, _ = trials(0, 60)
    rows = list(threshold_rows(Roc(scores, target)))
    assert 3 <= len(rows) < len(USUAL_RATES)
    for row, rate in zip(rows, USUAL_RATES, strict=False):
        passed, just_below = (scores >= row["threshold"] - step for step in (0, 0.0011))
        assert passed[~target].mean() <= rate < just_below[~target].mean()
        literal = [100 * passed[~target].mean(), 100 * (1 - passed[target].mean())]
        assert [row["false_accept_percent"], row["false_reject_percent"]] == pytest.approx(literal, abs=1e-3)


def test_a_false_accept_rate_gives_its_threshold_only_where_the_data_supports_it():
    verdict = judge(finding(3, rates(60)), Rule(false_accept_rate=0.01))
    assert verdict.threshold == pytest.approx(2.326, abs=0.06)
    assert (verdict.accept, verdict.false_accept_rate) == (True, pytest.approx(0.01))
    assert verdict.false_reject_rate == pytest.approx(0.44, abs=0.08)
    with pytest.raises(InputError, match="cannot support"):
        judge(finding(3, rates(8)), Rule(false_accept_rate=0.01))
    assert judge(finding(3, rates(60, misses=False)), Rule()).false_reject_rate is None


def test_more_enrolled_speakers_raise_the_threshold():
    assert judge(finding(0, rates(60)), Rule(prior=0.5), enrolled=100).threshold == pytest.approx(np.log(100))
    assert judge(finding(0, rates(60)), Rule(false_accept_rate=0.096), enrolled=10).threshold == pytest.approx(
        2.326, abs=0.06
    )
    assert judge(finding(0, rates(60)), Rule(), enrolled=10**5).false_accept_rate is None
