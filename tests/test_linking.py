"""Linking of local labels, on synthetic calls."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from studies.linkage import linkage_among
from synthetic.conversations import World
from twinvox.backend import linking
from twinvox.backend.neighbours import bounded_components, overlapping_cells
from twinvox.backend.regulars import count_regulars_once
from twinvox.backend.transforms import length_norm

PAIRS = st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), min_size=1, max_size=20)


def test_speakers_are_found_across_ten_blocks_as_well_as_in_one(monkeypatch):
    in_one = linkage_among(2000, World.draw(0))
    monkeypatch.setattr(linking, "BLOCK_LABELS", 200)
    in_ten = linkage_among(2000, World.draw(0))
    assert in_ten.recall > 0.95 * in_one.recall > 0.9
    assert in_ten.precision > 0.99


def test_points_that_are_alike_share_a_cell_and_most_others_do_not():
    rng = np.random.default_rng(0)
    points = length_norm(rng.standard_normal((10_000, 50)).repeat(2, axis=0) + 0.6 * rng.standard_normal((20_000, 50)))
    cells, met = list(overlapping_cells(points, 3000)), set()
    for cell in cells:
        met |= set(np.flatnonzero(np.bincount(cell // 2) == 2))
    assert len(met) > 0.95 * 10_000
    assert sum(len(cell) ** 2 for cell in cells) < 0.3 * len(points) ** 2


@given(PAIRS, st.integers(1, 12))
def test_bounded_components_are_parts_of_the_true_ones_and_all_of_them_where_they_fit(pairs, largest):
    true = connected_components(coo_array((np.ones(len(pairs)), np.transpose(pairs)), (12, 12)), directed=False)[1]
    found = bounded_components(12, pairs, largest)
    together, belong, fit = found[:, None] == found, true[:, None] == true, np.bincount(true)[true] <= largest
    assert np.bincount(found).max() <= largest
    assert not (together & ~belong).any()
    assert (together == belong)[fit].all()


def test_two_sides_of_one_call_and_two_known_speakers_are_never_linked(monkeypatch):
    monkeypatch.setattr(linking, "BLOCK_LABELS", 100)
    rng, labels = np.random.default_rng(0), np.arange(300)
    vectors = length_norm(rng.standard_normal((150, 100)).repeat(2, axis=0) + 0.2 * rng.standard_normal((300, 100)))
    conversations = np.where(labels < 100, labels // 2, labels)
    persons = linking.link(vectors, labels, conversations, known=labels >= 200).reshape(3, 50, 2)
    assert (persons[..., 0] == persons[..., 1]).mean(axis=1).tolist() == [0, 1, 0]


@pytest.mark.parametrize(("agents", "calls"), [(2, 20), (4, 40), (2, 1500)])
def test_a_few_agents_who_take_all_the_calls_are_each_found_whole(agents, calls):
    speakers = np.concatenate([np.arange(calls) % agents, agents + np.arange(calls)])
    sides = np.arange(2 * calls).repeat(4)
    heard = World.draw(0, channel_strength=0.3).speak(speakers[sides], sides, np.random.default_rng(0)).vectors
    found = linking.link(length_norm(heard - heard.mean(axis=0)), sides, sides % calls, np.zeros(len(sides), bool))[::4]
    assert [len(set(found[speakers == agent])) for agent in range(agents)] == [1] * agents
    assert np.isin(found, found[:calls]).sum() == calls
    assert len(set(found)) > agents + 0.9 * calls


def test_only_a_person_with_a_large_share_of_the_labels_is_counted_once():
    persons = np.repeat(np.arange(192), [5, 4, 2] + [1] * 189)
    assert np.bincount(count_regulars_once(persons)).tolist() == [1] * 195 + [5]
    assert np.bincount(count_regulars_once(persons[5:12])).tolist() == [1, 1, 1, 4]
