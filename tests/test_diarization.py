"""The parts of diarization, on synthetic vectors and frames."""

from itertools import islice, product

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

from twinvox.backend.transforms import length_norm
from twinvox.diarization import agents, borders, clustering
from twinvox.diarization.chain import follow
from twinvox.diarization.clustering import MERGING, agreement, cluster, is_blend
from twinvox.diarization.hearing import Hearing
from twinvox.diarization.named_turns import labels_for
from twinvox.diarization.timeline import lay_out
from twinvox.diarization.vbx import ACOUSTIC_SCALE, SPEAKER_SCALE, vbx_steps
from twinvox.diarization.windows import Windows, plan_windows
from twinvox.features.pauses import bridged, near

NETWORK = MERGING["network"]


@given(st.integers(1, 4), st.integers(1, 3), st.integers(0, 99))
def test_the_chain_equals_a_sum_over_every_path_and_every_draw(steps, count, seed):
    rng = np.random.default_rng(seed)
    logs, priors, afresh = 3 * rng.standard_normal((steps, count)), rng.dirichlet(np.ones(count)), rng.random(steps)
    speakers, draws, total = np.zeros((steps, count)), np.zeros(count), 0
    for path, later in product(product(range(count), repeat=steps), product([False, True], repeat=steps - 1)):
        moves = [
            afresh[t] * priors[path[t]] if later[t - 1] else (1 - afresh[t]) * (path[t] == path[t - 1])
            for t in range(1, steps)
        ]
        weight = priors[path[0]] * np.prod(moves) * np.exp(logs[range(steps), path].sum())
        speakers[range(steps), path] += weight
        draws, total = draws + weight * np.bincount(path, [True, *later], count), total + weight
    found = follow(logs, priors, afresh)
    np.testing.assert_allclose(found.speakers, speakers / total, atol=1e-9)
    np.testing.assert_allclose(found.draws, draws / total, atol=1e-9)
    assert found.log_likelihood == pytest.approx(np.log(total))


@given(st.integers(0, 99))
def test_vbx_never_lowers_its_bound(seed):
    rng = np.random.default_rng(seed)
    between, who = rng.uniform(0.2, 3, 6), rng.integers(3, size=10).repeat(4)
    points = (np.sqrt(between) * rng.standard_normal((3, 6)))[who] + rng.standard_normal((40, 6))
    steps = vbx_steps(points, between, rng.uniform(0.3, 1.3, 40), rng.dirichlet(np.ones(5), 40))
    assert np.diff([elbo for _, elbo in islice(steps, 12)]).min() > -1e-9


def test_with_one_speaker_the_bound_is_the_exact_likelihood_of_plda():
    """Windows weighted by F_B / F_A count as they are. The bound leaves out their density under N(0, I)."""
    between, points = np.array([2.0, 0.5]), np.random.default_rng(0).standard_normal((5, 2))
    _, elbo = next(vbx_steps(points, between, np.full(5, SPEAKER_SCALE / ACOUSTIC_SCALE), np.ones((5, 1))))
    exact = sum(
        scipy.stats.multivariate_normal.logpdf(x, cov=np.eye(5) + own) for x, own in zip(points.T, between, strict=True)
    )
    assert elbo / SPEAKER_SCALE == pytest.approx(exact - scipy.stats.norm.logpdf(points).sum())


def windows_of(who, seed=0, shared=0.3, spans=None):
    """Half of a window is noise. Two speakers' endless means would have the cosine `shared`."""
    rng = np.random.default_rng(seed)
    place, *own = np.linalg.qr(rng.standard_normal((100, who.max() + 2)))[0].T
    voices = np.sqrt(shared) * place + np.sqrt(1 - shared) * np.array(own)
    spans = 150 * np.add.outer(np.arange(len(who)), [0, 1]) if spans is None else spans
    return Windows(spans, length_norm(voices[who] + rng.standard_normal((len(who), 100)) / 10))


@pytest.mark.parametrize("each", [5, 200])
def test_agreement_recovers_the_voices_cosine_from_few_windows_as_from_many(each):
    who = np.repeat([0, 1], each)
    found = [agreement(windows_of(who, seed, shared=0.6), who)[0, 1] for seed in range(20)]
    assert np.mean(found) == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize(("count", "turns"), [(1, 3), (1, 300), (2, 12), (5, 60), (24, 400)])
def test_the_speakers_are_counted_and_found_however_long_they_talk(count, turns, monkeypatch):
    monkeypatch.setattr(clustering, "MOST_LINKED", 500)
    who = np.random.default_rng(0).permutation(np.arange(turns) % count).repeat(3)
    labels = cluster(windows_of(who), NETWORK)
    assert len(set(labels)) == len(set(zip(labels, who, strict=True))) == count


@pytest.mark.parametrize("count", [1, 2, 4, 20])
def test_a_given_number_of_speakers_is_kept_to(count):
    assert len(set(cluster(windows_of(np.repeat([0, 1, 2], 10)), NETWORK, count))) == count


@pytest.mark.parametrize(("counts", "expected"), [([0], False), ([20], False), ([4, 4], True), ([200, 12], False)])
def test_a_blend_is_where_others_have_a_real_share(counts, expected):
    drawn = windows_of(np.arange(len(counts)).repeat(np.maximum(counts, 1)))
    windows = Windows(drawn.spans[: sum(counts)], drawn.directions[: sum(counts)])
    assert is_blend(windows, cluster(windows, NETWORK)) == expected


@given(st.lists(st.booleans(), max_size=30), st.integers(0, 5))
def test_near_and_bridged_equal_their_definitions(mask, frames):
    marked = np.flatnonzero(mask := np.array(mask, bool))
    assert near(mask, frames).tolist() == [any(abs(marked - t) <= frames) for t in range(len(mask))]
    within = [any(a <= t <= b <= a + frames + 1 for a, b in product(marked, repeat=2)) for t in range(len(mask))]
    assert bridged(mask, frames).tolist() == within


def test_windows_cover_the_speech_once_and_cross_no_long_pause():
    speech = np.repeat([True, False, True, False, True, False, True], [250, 10, 250, 30, 100, 30, 20])
    assert plan_windows(speech) == [(0, 170), (170, 340), (340, 510), (540, 640)]


def test_borders_are_found_inside_windows_across_blocks_and_are_not_sure(monkeypatch):
    monkeypatch.setattr(borders, "BLOCK_FRAMES", 2500)
    rng = np.random.default_rng(0)
    truth = (1 - np.arange(20) % 2).repeat(rng.integers(200, 500, 20))
    hearing = Hearing(rng.standard_normal((len(truth), 8)) + truth[:, None], np.ones(len(truth), bool))
    spans = np.array(plan_windows(hearing.speech))
    shares = np.array([truth[first:stop].mean() for first, stop in spans])[:, None]
    first, second = (windows_of(np.r_[np.full(len(spans), own), 1]).directions[:-1] for own in (0, 1))
    labels = shares.ravel().round().astype(int)
    timeline = lay_out(hearing, Windows(spans, length_norm((1 - shares) * first + shares * second)), labels)
    by_windows = np.mean(labels.repeat(spans[:, 1] - spans[:, 0]) != truth)
    assert np.mean(timeline.owners != 1 - truth) < 0.01 < 0.1 < by_windows  # speaker 0 is the first to speak
    assert not timeline.sure[near(np.diff(truth, prepend=1) != 0, 10)].any()
    assert timeline.sure.mean() > 0.7


def callers(persons, seed=0):
    rng = np.random.default_rng(seed)
    voices = rng.standard_normal((persons.max() + 1, 100)) + 0.7 * rng.standard_normal(100)
    return voices[persons.ravel()] + 0.4 * rng.standard_normal((persons.size, 100)), np.arange(persons.size) // 2


@pytest.mark.parametrize("count", [1, 3, 20])
def test_agents_are_found_across_blocks_even_where_one_takes_every_call(count, monkeypatch):
    monkeypatch.setattr(agents, "NEW_AT_ONCE", 120)
    monkeypatch.setattr(agents, "CARRIED", 40)
    persons = np.column_stack([np.arange(200) % count, count + np.arange(200) % 170])  # some customers call twice
    assert agents.find_agents(*callers(persons)).tolist() == [True, False] * 200


def test_colleagues_who_all_recur_are_no_agents():
    rng = np.random.default_rng(0)
    assert not agents.find_agents(*callers(np.array([rng.choice(20, 2, replace=False) for _ in range(200)]))).any()


def test_no_two_people_share_a_label():
    assert labels_for([None, "speaker1", "a b", "a_b", "a b"]) == ["speaker1_", "speaker1", "a b", "a_b_", "a b"]
