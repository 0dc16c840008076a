"""The back ends on synthetic vectors, through the Python API: the papers' effects, and best's parts."""

import numpy as np
import pytest
from helpers import eer

import twinvox
from studies import durations
from studies.recurrence import LENGTH_NORM_ONLY, label_study
from synthetic.conversations import World
from twinvox.backend import samples, suspects
from twinvox.backend.calibration import Calibration
from twinvox.backend.plda import Plda
from twinvox.backend.reliability import Reliability
from twinvox.backend.transforms import length_norm
from twinvox.data.from_arrays import training_set
from twinvox.evaluation.metrics import Roc
from twinvox.systems import SYSTEMS, Options


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def twin_against_standard(rng, mismatch):
    loading, turn = rng.standard_normal((20, 20)) / 4, np.eye(20) + mismatch * rng.standard_normal((20, 20)) / 8
    means = np.array([np.zeros(20), mismatch * rng.standard_normal(20) / 3])
    truth = Plda(means, np.array([loading, turn @ loading]), np.array([np.eye(20), (1 + mismatch) * np.eye(20)]) / 2)
    speakers, branches, new = np.repeat(np.arange(600), 6), np.arange(3600) % 2, np.arange(1000)
    vectors, trial = truth.sample(speakers, branches, rng), truth.sample(np.tile(new, 2), np.repeat([0, 1], 1000), rng)
    fitted = (
        twinvox.fit(name, vectors, speakers, seconds=np.where(branches, 5, 100), options=LENGTH_NORM_ONLY)
        for name in ("twin", "plda")
    )
    return [eer(b.score(trial[:1000], trial[1000:], enrol_seconds=100, test_seconds=5), new, new) for b in fitted]


def test_the_twin_wins_where_short_vectors_differ_and_not_where_they_do_not(rng):
    twin, standard = twin_against_standard(rng, mismatch=1)
    assert twin < 0.8 * standard
    twin, standard = twin_against_standard(rng, mismatch=0)
    assert twin == pytest.approx(standard, rel=0.1)


@pytest.mark.parametrize("name", ["plda", "plda-short", "twin"])
def test_with_few_speakers_shrinkage_beats_the_published_training(rng, name):
    def speak(who, seconds):
        return (
            rng.standard_normal((who.max() + 1, 60))[who] + rng.standard_normal((len(who), 60)) * 12 / seconds[:, None]
        )

    who, new, seconds = np.arange(50).repeat(8), np.arange(300), np.tile([20, 8], 200)
    vectors, trial = speak(who, seconds), speak(np.tile(new, 2), np.repeat([20, 8], 300))

    def error(options):
        backend = twinvox.fit(name, vectors, who, seconds=seconds, options=options)
        return eer(backend.score(trial[:300], trial[300:], enrol_seconds=20, test_seconds=8), new, new)

    assert error(Options()) < 0.7 * error(Options(plda_training="published"))


def test_a_sample_of_a_large_set_keeps_long_and_short_vectors_of_every_speaker(rng, monkeypatch):
    monkeypatch.setattr(samples, "LONG_VECTORS", 30)
    monkeypatch.setattr(samples, "SHORT_VECTORS", 30)
    who = np.arange(40).repeat(rng.integers(2, 20, 40) * 2)
    kept = samples.long_and_short(training_set(np.ones((len(who), 2)), who, np.resize([60, 5], len(who))))
    assert np.bincount(2 * kept.speakers + kept.labels.short).tolist() == [2] * 80


def test_the_partition_coefficient_is_high_even_with_no_effect_but_the_match_is_not(rng):
    short, noise = np.arange(600) % 2 > 0, rng.standard_normal((600, 30))
    none, some = (durations.memberships(length_norm(noise + shift * short[:, None])) for shift in (0, 1))
    assert durations.partition_terms(none).mean() > 0.837
    assert durations.matches(none, short).mean() < 0.6 < 0.95 < durations.matches(some, short).mean()


def test_where_speakers_recur_true_labels_win_and_linking_recovers_half_the_loss():
    found = label_study(World.draw(0), recurring=0.75)
    loss = found["LT"] - found["GT"]
    assert loss.sign == 1
    assert (found["LT"] - found["LT linked"]).value >= loss.value / 2


def test_where_nobody_recurs_local_labels_lose_nothing_and_linking_does_no_harm():
    found = label_study(World.draw(0), recurring=0)
    assert found["LT"].value == pytest.approx(found["GT"].value, abs=1e-3)
    assert found["LT linked"].value <= 1.03 * found["LT"].value


def test_with_no_channel_local_labels_are_as_good_as_true_ones_and_beat_cosine():
    found = label_study(World.draw(0, channel_strength=0), recurring=0.75)
    assert (found["LT"] - found["GT"]).sign <= 0
    assert (found["cosine"] - found["LT"]).sign == 1


def test_best_links_local_labels_by_itself():
    world = World.draw(0)
    archive, (enrol, test) = world.archive(400, 0.75, 0), world.trials(300, 1)

    def error(**options):
        backend = twinvox.fit("best", archive.vectors, archive.speakers, conversations=archive.conversations, **options)
        return eer(backend.score(enrol.vectors, test.vectors), enrol.speakers, test.speakers)

    true, linked, unlinked = error(), error(local=True), error(local=True, options=Options(without=("linking",)))
    assert unlinked - linked >= (unlinked - true) / 2 > 0.5


@pytest.mark.parametrize("count", [30, 100, 600])
def test_best_is_calibrated_and_no_worse_than_cosine(count, rng):
    world, speakers = World.draw(1), np.repeat(np.arange(count), 8)
    training, (enrol, test) = world.speak(speakers, np.arange(8 * count), rng), world.trials(300, 1)
    best, cosine = (
        twinvox.fit(name, training.vectors, speakers).score(enrol.vectors, test.vectors) for name in ("best", "cosine")
    )
    assert eer(best, enrol.speakers, test.speakers) <= eer(cosine, enrol.speakers, test.speakers)
    roc = Roc(best.ravel(), (enrol.speakers[:, None] == test.speakers).ravel())
    assert roc.cllr - roc.min_cllr < (0.05 if count >= 100 else 0.15)


@pytest.mark.parametrize("name", SYSTEMS)
def test_few_speakers_and_degenerate_dimensions_give_finite_scores(name, rng):
    speakers = np.array([*np.repeat(np.arange(8), 4), 8, 9])
    vectors = rng.standard_normal((10, 200))[speakers] + 0.3 * rng.standard_normal((34, 200))
    vectors[:, 0], vectors[:, 1] = 5, vectors[:, 2]
    notes, local = [], speakers < 4 if name == "plda-pooled" else None
    labels = {"seconds": np.tile([60, 5], 17), "conversations": speakers, "local": local}
    scores = twinvox.fit(name, vectors, speakers, **labels, options=Options(note=notes.append)).score(vectors, vectors)
    assert np.isfinite(scores).all()
    assert eer(scores, speakers, speakers) < 10
    assert len(notes) == SYSTEMS[name].transformed


def test_cosine_raw_is_the_plain_cosine_whatever_it_was_trained_on(rng):
    enrol, test = 3 + rng.standard_normal((2, 5, 8))
    expected = [[a @ b / np.linalg.norm(a) / np.linalg.norm(b) for b in test] for a in enrol]
    np.testing.assert_allclose(twinvox.fit("cosine-raw", 9 + enrol, range(5)).score(enrol, test), expected)


@pytest.mark.parametrize("name", ["cosine", "plda", "twin"])
def test_any_system_can_be_calibrated_though_a_fold_supports_fewer_dimensions(name, rng):
    """LDA keeps 59 dimensions of all the speakers and 44 of a fold, so the raw scores of the two lie far apart."""
    world, speakers = World.draw(1), np.repeat(np.arange(60), 12)
    training, (enrol, test) = world.speak(speakers, np.arange(720), rng), world.trials(300, 1)
    seconds = np.tile([60, 5], 360)
    backend = twinvox.fit(name, training.vectors, speakers, seconds=seconds, calibrated=True)
    llr = backend.score(enrol.vectors, test.vectors, enrol_seconds=60, test_seconds=5)
    roc = Roc(llr.ravel(), (enrol.speakers[:, None] == test.speakers).ravel())
    assert roc.cllr - roc.min_cllr < 0.1


def test_enrolling_several_utterances_helps(rng):
    world, speakers, new = World.draw(2), np.repeat(np.arange(200), 6), np.tile(np.arange(200), 5)
    training, fresh = (world.speak(who, np.arange(len(who)), rng).vectors for who in (speakers, new))
    for name in ("cosine-raw", "cosine", "plda", "best"):
        backend = twinvox.fit(name, training, speakers)
        one, four = (backend.score(fresh[200:stop], fresh[:200], models=new[200:stop]) for stop in (400, 1000))
        assert eer(four, new[:200], new[:200]) < 0.7 * eer(one, new[:200], new[:200])


def test_calibration_recovers_true_ratios_that_depend_on_duration(rng):
    target, seconds = rng.random(60000) < 0.5, rng.choice([3.0, 10, 30], 60000)
    gap = 4 - 4 / np.sqrt(seconds)
    scores = gap * target + rng.standard_normal(60000)
    calibration, truth = Calibration.fit(scores, target, np.full(60000, 100), seconds), gap * scores - gap**2 / 2
    ours = calibration(scores, np.full(60000, 100), seconds)
    assert np.abs(ours - truth)[np.abs(truth) < 4].mean() < 0.1
    np.testing.assert_array_equal(calibration(scores, seconds, np.full(60000, 100)), ours)


def test_calibration_follows_the_trend_to_enrolments_somewhat_longer_than_any_seen(rng):
    target, seconds, tested = rng.random(60000) < 0.5, rng.choice([10.0, 20, 30], 60000), np.full(60000, 5)
    calibration = Calibration.fit(
        3 * target + rng.standard_normal(60000) - 6 / np.sqrt(seconds), target, seconds, tested
    )
    at_90, at_900 = calibration(np.full(2, 1.5 - 6 / np.sqrt(90)), np.array([90, 900]), tested[:2])
    assert at_90 == pytest.approx(0, abs=0.25)
    assert at_900 == pytest.approx(at_90, abs=1e-6)


def test_a_long_recording_is_scaled_back_to_the_longest_in_development(rng):
    voice, seconds = rng.standard_normal(5000), rng.choice([3.0, 10, 20], (200, 2))

    def heard(duration):
        return length_norm(voice + np.sqrt(40 / duration) * rng.standard_normal(5000))

    reliability = Reliability.fit(np.array([heard(a) @ heard(b) for a, b in seconds]), seconds, 20)
    assert reliability.half_seconds == pytest.approx(40, rel=0.25)
    assert heard(300) @ heard(20) / reliability.excess(300) == pytest.approx(1 / 3, abs=0.03)
    assert reliability.excess(np.array([3.0, 20])).tolist() == [1, 1]


def test_a_transferred_call_and_a_misfiled_recording_are_suspects(rng):
    speakers, sides = np.repeat(np.arange(20), 18), np.repeat(np.arange(60), 6)
    voices = speakers.copy()
    voices[3:6], voices[sides == 30] = 20, 21
    vectors = length_norm(rng.standard_normal((22, 200))[voices] + rng.standard_normal((360, 200)))
    names, agreement = suspects.consistency(vectors, speakers, sides, np.arange(360))
    assert set(names[agreement < suspects.SUSPECT_BELOW]) == {0, 30}
