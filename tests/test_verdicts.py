"""Verdicts in a place of use, on synthetic vectors: everybody there shares one offset, as they would share a room."""

import json
import shutil

import numpy as np
import pytest
from helpers import ROOT, twinvox
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from twinvox import Embedding, InputError, Rule, Store, fit, load, metrics
from twinvox.backend.calibration import Calibration
from twinvox.backend.strangers import Strangers
from twinvox.evaluation.rates import measure_rates

DIMENSIONS, MEMBERS = 120, 20
ONE_PERCENT = Rule(false_accept_rate=0.01)
SEXES = 0.4 * np.random.default_rng(0).standard_normal(DIMENSIONS) * np.array([[1], [-1]])


def recordings(people, seconds, seed, place=0.0):
    """A person's number fixes the voice, and its parity the sex. `place` is the size of the shared offset."""
    voices = np.array([np.random.default_rng([1, person]).standard_normal(DIMENSIONS) for person in people])
    offset = place * np.random.default_rng(2).standard_normal(DIMENSIONS)
    noise = np.random.default_rng([3, seed]).standard_normal(voices.shape) * (0.5 + 1 / np.sqrt(seconds))
    return [Embedding(np.float32(own), seconds) for own in voices + SEXES[np.array(people) % 2] + offset + noise]


@pytest.fixture(scope="module")
def folder(once):
    def build(folder):
        people, lengths = range(1000, 1160), (20, 20, 5, 5)
        heard = [own for seed, seconds in enumerate(lengths) for own in recordings(people, seconds, seed)]
        vectors, seconds = [own.vector for own in heard], [own.seconds for own in heard]
        fit("cosine", vectors, [*people] * len(lengths), seconds=seconds, calibrated=True).save(folder)

    return once("vector-model", build)


@pytest.fixture
def model(folder):
    return load(folder)


def store_of(path, model, place, people=range(MEMBERS)):
    store = Store(path, model)
    for person, own in zip(people, recordings(people, 20, 10, place), strict=True):
        store.enroll(str(person), own)
    return store


def accepted_shares(verify, place, claims=range(MEMBERS)):
    """Of strangers who claim to be a member of their sex, and of the members themselves."""
    strangers = range(100, 220)
    calls = zip(strangers, recordings(strangers, 5, 11, place), strict=True)
    false = [verify(claim, call) for person, call in calls for claim in claims if claim % 2 == person % 2]
    true = [verify(claim, call) for claim, call in zip(claims, recordings(claims, 5, 12, place), strict=True)]
    return tuple(np.mean([verdict.accept for verdict in verdicts]) for verdicts in (false, true))


def save(folder, embeddings, stem="call"):
    folder.mkdir(exist_ok=True)
    for number, own in enumerate(embeddings):
        np.save(folder / f"{stem}{number}.npy", own.vector)
    return [folder / f"{stem}{number}.npy" for number in range(len(embeddings))]


@pytest.mark.parametrize("place", [0, 0.8])
def test_the_stores_other_speakers_keep_the_rate_in_any_place(place, model, tmp_path):
    store = store_of(tmp_path / "db", model, place)
    strangers, members = accepted_shares(lambda claim, call: store.verify(str(claim), call, ONE_PERCENT), place)
    assert strangers < 0.025
    assert members >= 0.95
    verdict = store.verify("0", recordings([2], 5, 13, place)[0], ONE_PERCENT)
    assert (verdict.reference, verdict.false_reject_rate) == ("store", None)
    assert verdict.false_accept_rate == pytest.approx(0.01, abs=1e-3)


def test_the_only_woman_among_men_is_protected_too(model, tmp_path):
    store = store_of(tmp_path / "db", model, 0.8, [0, *range(1, 40, 2)])
    assert accepted_shares(lambda claim, call: store.verify("0", call, ONE_PERCENT), 0.8, [0])[0] < 0.05


def test_identify_is_protected_and_names_the_member(model, tmp_path):
    store = store_of(tmp_path / "db", model, 0.8)
    calls, one_in_five = recordings(range(100, 160), 5, 11, 0.8), Rule(false_accept_rate=0.2)
    assert np.mean([store.identify(call, one_in_five).accept for call in calls]) < 0.2
    found = store.identify(recordings([7], 5, 12, 0.8)[0])
    assert (found.name, found.reference, found.enrolled) == ("7", "store", MEMBERS)
    assert found.candidates[0] == ("7", found.llr)


def test_with_no_local_voices_the_doubtful_are_unsure_and_no_rate_is_quoted(model):
    members, verdicts = recordings(range(MEMBERS), 20, 10, 0.8), []

    def verify(claim, call):
        verdicts.append(verdict := model.verify(members[claim], call, ONE_PERCENT))
        assert verdict.llr == model.score(members[claim], call)
        return verdict

    assert accepted_shares(verify, 0.8, range(6))[0] < 0.01
    usual = model.rates.nearest(20, 5).threshold_for(0.01)
    assert np.mean([verdict.llr >= usual for verdict in verdicts]) > 0.3
    assert {verdict.decision for verdict in verdicts} == {"accept", "unsure", "reject"}
    for verdict in verdicts:
        assert (verdict.decision == "reject") == (verdict.llr < usual)
        assert verdict.accept == (verdict.decision == "accept") == (verdict.llr >= verdict.threshold)
        assert (verdict.reference, verdict.false_accept_rate, verdict.false_reject_rate) == ("none", None, None)


def test_ten_others_are_enough_and_a_removed_speaker_leaves_no_trace_in_any_verdict(model, tmp_path):
    store, call = store_of(tmp_path / "db", model, 0.8, range(12)), recordings([2], 5, 13, 0.8)[0]
    with_him = store.verify("0", call)
    twinvox("remove", "--store", tmp_path / "db", "2")
    others = {person: store.recordings(str(person)) for person in range(12) if person != 2}
    with Store(tmp_path / "never", model) as never:
        for person, own in others.items():
            never.enroll(str(person), own)
        assert store.verify("0", call) == never.verify("0", call) != with_him
    assert store.verify("0", call).reference == "store"
    store.remove("11")
    assert store.verify("0", call).reference == "none"


def test_adapt_counts_the_voices_keeps_the_rate_and_holds_none_of_them(folder, model, tmp_path):
    heard = recordings([*range(40, 70), *range(40, 50), *range(40, 45)], 20, 14, 0.8)
    save(tmp_path / "local", heard)
    adapt = ["adapt", "--model", folder, "--seconds", 20, "--out"]
    assert "found 30 voices in 45 recordings" in twinvox(*adapt, tmp_path / "new", tmp_path / "local").said
    stored = b"".join(file.read_bytes() for file in (tmp_path / "new").iterdir())
    assert not any(own.vector.astype(kind)[:4].tobytes() in stored for own in heard for kind in ("f4", "f8"))

    store_of(tmp_path / "db", model, 0.8, range(8))
    store = Store(tmp_path / "db", load(tmp_path / "new"))
    strangers, members = accepted_shares(lambda claim, call: store.verify(str(claim), call, ONE_PERCENT), 0.8, range(8))
    assert strangers < 0.03
    assert members == 1
    assert store.verify("0", heard[0]).reference == "adapted"

    few = save(tmp_path / "few", recordings([1, 2, 3] * 10, 20, 15, 0.8))
    error = json.loads(twinvox(*adapt, tmp_path / "none", *few, "--json", status=2).stdout)["error"]
    assert (error["code"], "found in them is 3." in error["message"]) == ("too_few_voices", True)
    assert not (tmp_path / "none").exists()


def test_another_persons_recording_is_not_added_without_force(folder, model, tmp_path):
    own, again, other = save(tmp_path, recordings([0, 0, 2], 20, 10))
    enroll = ["enroll", "--model", folder, "--store", tmp_path / "db", "--seconds", 20, "ann"]
    assert f"{other} does not sound like" in twinvox(*enroll, own, again, other, status=2).said
    assert Store(tmp_path / "db", model).speakers() == []
    assert "3 added" in twinvox(*enroll, own, again, other, "--force").said


def test_local_voices_also_guard_enrolment(model, tmp_path):
    store, (own, other) = store_of(tmp_path / "db", model, 1), recordings([0, 100], 20, 16, 1)
    assert model.score(store.recordings("0"), other) > 0
    with pytest.raises(InputError) as refusal:
        store.enroll("0", other)
    assert (refusal.value.code, store.enroll("0", own)) == ("other_speaker", 1)


def test_many_files_get_a_line_each_by_the_stores_rule_and_errors_have_codes(folder, model, tmp_path):
    store = store_of(tmp_path / "db", model, 0, [0])
    own, other, enrolled = save(tmp_path, [*recordings([0, 1], 5, 12), *store.recordings("0")])

    def answers(*words, status):
        both = ["--model", folder, "--store", tmp_path / "db", "--json"]
        return [json.loads(line) for line in twinvox(*words, *both, status=status).stdout.splitlines()]

    assert answers("rule", "--threshold", -0.5, status=0)[0]["rule"]["threshold"] == -0.5
    assert store.rule == Rule(threshold=-0.5)
    *errors, accepted, rejected = answers("verify", "0", enrolled, tmp_path / "absent.npy", own, other, status=2)
    assert [(e["error"]["code"], e["error"]["speak_again"]) for e in errors] == [("not_fresh", True), ("file", False)]
    assert (accepted["audio"], accepted["decision"], accepted["threshold"]) == (str(own), "accept", -0.5)
    assert rejected["decision"] == "reject"
    assert answers("verify", "0", own, "--threshold", 99, status=1)[0]["threshold"] == 99
    assert answers("verify", "1", own, other, status=2)[0]["error"]["code"] == "not_enrolled"
    assert answers("verify", "0", own, "--prior", "x", status=2)[0]["error"]["code"] == "usage"
    store.rule = None
    assert store.verify("0", recordings([0], 5, 12)[0]).reject_below == pytest.approx(np.log(19))


def test_unsure_exits_with_1_and_names_the_command_that_settles_it(folder, tmp_path):
    pair = save(tmp_path, recordings([0, 2], 20, 10, 1))
    said = twinvox("compare", "--model", folder, *pair, "--seconds", 20, "--prior", 0.5, status=1).stdout
    assert said.startswith("UNSURE")
    assert f"twinvox adapt --model {folder} --out" in said
    assert "%" not in said


def test_no_rate_is_quoted_for_a_test_far_shorter_than_any_measured(model, tmp_path):
    store = store_of(tmp_path / "db", model, 0)
    usual, short = (store.verify("0", recordings([0], seconds, 12)[0], ONE_PERCENT) for seconds in (4.5, 1))
    assert (usual.false_accept_rate, short.false_accept_rate) == (pytest.approx(0.01, abs=1e-3), None)


def test_a_calibrated_model_of_format_1_counts_as_adapted_and_its_store_takes_a_rule(tmp_path):
    saved = ROOT / "tests/saved"
    store = Store(shutil.copy(saved / "store-1-vectors.db", tmp_path / "db"), load(saved / "model-1-vectors"))
    assert store.rule is None
    store.rule = Rule(prior=0.5)
    verdict = store.verify(store.speakers()[0].name, store.model.embed_vector(np.load(saved / "voice.npy"), 8))
    assert (verdict.reference, verdict.threshold) == ("adapted", 0)


LINE = np.array([[-2, 3, 1, -1], [1.5, -0.5, -0.2, 0.1]])


@given(st.floats(-3, 20), st.floats(1, 200), st.floats(1, 30), st.sampled_from([1e-4, 0.03]))
def test_a_ratio_leads_back_to_its_score(score, enrolled, tested, share):
    calibration = Calibration(LINE, np.array([0.1, 0.4, 0.7]), share, np.array([0.3, 0.8]))
    assert calibration.score_for(calibration(score, enrolled, tested), enrolled, tested) == pytest.approx(
        score, abs=1e-6
    )


def test_strangers_are_recovered_between_the_durations_that_were_measured():
    rng, calibration, count = np.random.default_rng(0), Calibration(LINE, np.array([0.1, 0.4, 0.7]), 0.01), 60_000
    cells = np.arange(count) % 3
    seconds, target = np.array([[60, 10], [60, 3], [5, 3]])[cells], np.arange(count) < 600

    def mean(enrolled, tested):
        return 3 - 4 / np.sqrt(enrolled) - 2 / np.sqrt(tested)

    llr = calibration(mean(*seconds.T) + 0.5 * rng.standard_normal(count) + 3 * target, *seconds.T)
    rates = measure_rates(llr, target, tuple(rng.integers(50, size=(2, count))), seconds, cells, True)
    strangers = Strangers(rates, calibration, (20, 5))
    assert strangers.passed_by(0.05) == pytest.approx(norm.isf(0.05, mean(20, 5), 0.5), abs=0.03)
    assert strangers.deviation == pytest.approx(0.5, abs=0.03)
    nearest = np.sort(rng.normal(mean(20, 5), 0.5, (5000, 10)))[:, -5:].mean()
    assert strangers.mean_of_nearest(5, voices=20) == pytest.approx(nearest, abs=0.03)


def test_a_back_end_that_was_fitted_in_python_is_measured_and_saved(tmp_path):
    people = [*range(40)] * 3
    vectors = np.array([own.vector for own in recordings(people, 5, 0)])
    backend = fit("cosine", vectors, people, calibrated=True)
    backend.save(tmp_path / "model")
    saved = load(tmp_path / "model")
    assert saved.score(*map(saved.embed_vector, vectors[:2])) == pytest.approx(backend.score(*vectors[:2]).item())
    with pytest.raises(InputError, match="calibrated=True"):
        fit("cosine", vectors, people).save(tmp_path / "raw")

    found = metrics([[3, -1], [1, 0]], np.eye(2, dtype=bool), prior=0.5)
    assert (found.eer, found.min_dcf, found.act_dcf, found.targets) == (0.5, 0.5, 0.5, 2)
    assert found.cllr == pytest.approx(np.log2(1 + np.exp([-3, 0, -1, 1])).mean())
    with pytest.raises(InputError, match="True or False"):
        metrics([1, 2], ["target", "nontarget"])
