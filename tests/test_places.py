"""Simulated places, and the caution that is learnt from them."""

import numpy as np
import pytest

from synthetic.voices import Voice
from twinvox.backend.caution import PlaceLifts, unknown_place_lift
from twinvox.backend.caution_training import Visit, fit_caution, learn_place_space
from twinvox.backend.scorers.cosine import Cosine
from twinvox.data.embeddings import Embeddings
from twinvox.features.simulation import acoustics, places
from twinvox.features.simulation.places import KINDS, Place

TALK = [Voice.draw(voice).speak(3, voice) for voice in range(3)]
DIMENSIONS = 100
PLACE_AXES = np.linalg.qr(np.random.default_rng(0).standard_normal((DIMENSIONS, 4)))[0].T


@pytest.mark.parametrize("kind", KINDS, ids="+".join)
def test_a_place_changes_the_sound_alike_for_one_seed_and_keeps_its_length_and_level(kind):
    heard, again, other = (Place.draw(kind, seed, 16000, TALK).hear(TALK[0]) for seed in (0, 0, 1))
    assert np.array_equal(heard, again)
    assert (len(heard), heard.std()) == (len(TALK[0]), pytest.approx(TALK[0].std(), rel=1e-3))
    assert min((heard - TALK[0]).std(), (heard - other).std()) > 0.01 * heard.std()


@pytest.mark.parametrize("noise", ["machinery", "babble", "music"])
def test_noise_is_added_at_the_drawn_level(noise, monkeypatch):
    monkeypatch.setattr(places, "SNR_DB", (10, 10))
    speech = np.tile(TALK[0], 6)[: 16 * 16000]
    (mix,) = Place.draw([noise], 0, 16000, TALK).changes
    assert 20 * np.log10(speech.std() / (mix(speech) - speech).std()) == pytest.approx(10, abs=0.1)


def test_a_room_dies_away_in_its_reverberation_time(monkeypatch):
    monkeypatch.setattr(acoustics, "REVERBERATION_SECONDS", (0.5, 0.5))
    response = acoustics.room_response(16000, np.random.default_rng(0))
    early, late = (10 * np.log10(np.sum(response[first:][:1000] ** 2)) for first in (1000, 3000))
    assert early - late == pytest.approx(60 * 2000 / 8000, abs=3)


@pytest.mark.parametrize("length", [10, 50_000])
def test_a_room_is_a_convolution_with_its_response(length):
    (change,), samples = Place.draw(["room"], 3, 16000, TALK).changes, np.resize(TALK[0][9000:], length)
    response = acoustics.room_response(16000, np.random.default_rng(3))
    np.testing.assert_allclose(change(samples), np.convolve(samples, response)[:length], atol=1e-4)


def heard_in(place, people, seed):
    """Synthetic vectors. A place is an offset along a few axes."""
    voices = np.array([np.random.default_rng([1, person]).standard_normal(DIMENSIONS) for person in people])
    vectors = voices + place @ PLACE_AXES + 0.5 * np.random.default_rng(seed).standard_normal(voices.shape)
    return Embeddings(vectors, np.full(len(people), 5.0))


def test_a_place_that_only_weakens_a_voice_and_adds_a_sound_has_the_direction_of_that_sound():
    voice, sound = np.eye(2, DIMENSIONS)
    clean, placed = (Embeddings(vector[None], np.ones(1)) for vector in (voice, 0.3 * voice + sound))
    (direction,) = learn_place_space(clean, placed, np.zeros(1, int)).directions
    np.testing.assert_allclose(np.abs(direction), sound, atol=1e-6)


def test_caution_finds_the_places_axes_covers_new_places_and_spares_those_who_are_in_none():
    rng, scorer, nowhere = np.random.default_rng(0), Cosine(np.zeros(())), np.zeros(4)
    lessons = np.repeat(4 * rng.standard_normal((60, 4)), 4, axis=0)
    clean, placed = (heard_in(own, range(240), 1) for own in (nowhere, lessons))
    space = learn_place_space(clean, placed, np.arange(240) // 4)
    assert np.linalg.svd(space.directions[:4] @ PLACE_AXES.T, compute_uv=False).min() > 0.98

    def visit(place, first):
        people = np.tile(np.arange(first, first + 12), 2)
        return Visit.of(heard_in(place, people, first), np.arange(24) < 12, people, space)

    group = [visit(place, 300) for place in (nowhere, *4 * rng.standard_normal((20, 4)))]
    caution = fit_caution(scorer, space, [group], least=0.5)

    def accepted(trials, caution):
        """At the threshold for 1% of unit vectors that are drawn at random."""
        lift = unknown_place_lift(caution, PlaceLifts(0.5, harsh=0), trials.enrol, trials.test)
        passed = scorer.compare(trials.enrol, trials.test) * np.sqrt(DIMENSIONS) - lift > 2.3
        return passed[~trials.target].mean(), passed[trials.target].mean()

    new = [visit(place, 400) for place in 4 * rng.standard_normal((20, 4))]
    assert np.mean([accepted(trials, None)[0] for trials in new]) > 0.4
    assert np.mean([accepted(trials, caution)[0] for trials in new]) < 0.02
    assert accepted(visit(nowhere, 400), caution)[1] == 1
