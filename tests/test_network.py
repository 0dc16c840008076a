"""Front ends, ONNX files and inference, on tiny untrained networks and synthetic voices."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soxr
from helpers import ROOT
from hypothesis import example, given
from hypothesis import strategies as st
from networks import literal_vector, write_network

from studies.reference_features import FRONT_ENDS, reference_fbank, reference_features
from synthetic.voices import Voice
from twinvox import InputError, limits
from twinvox.data.sides import MIN_CUTS_PER_SIDE, Side, cap_sides_evenly
from twinvox.data.sound import Audio
from twinvox.extractors.network import NetworkExtractor
from twinvox.features.pauses import with_short_pauses
from twinvox.network import engines, extra, inference
from twinvox.network.description import check_size, describe_network
from twinvox.network.families import FAMILIES
from twinvox.network.precision import try_compiled
from twinvox.recipe.tool import default_front_end

RATE = 16000
NAMES = {"3d-speaker": ("x", "embedding"), "wespeaker": ("feats", "embs")}


def extractor_of(path, rate=RATE, precision=None):
    return NetworkExtractor(path.read_bytes(), describe_network(path), default_front_end(ROOT, rate), precision, 1)


def embed(extractor, samples):
    audio = Audio([(np.float32(samples).__getitem__, len(samples))], extractor.sample_rate)
    return extractor.embed(audio, [(0, audio.frames)])[0]


def cosine(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


@pytest.fixture
def toy(tmp_path):
    return write_network(tmp_path / "toy.onnx")


@pytest.mark.parametrize("family", FRONT_ENDS)
@given(st.integers(400, 6000), st.sampled_from([0, 1e-5, 1e-2, 1]), st.sampled_from([0, 0.1]))
def test_filterbanks_are_kaldis(family, length, level, offset):
    samples = np.float32(level * (offset + np.random.default_rng(length).uniform(-0.9, 0.9, length)))
    np.testing.assert_allclose(FAMILIES[family].fbank(samples), reference_fbank(samples, family), atol=5e-3)


@pytest.mark.parametrize("family", FRONT_ENDS)
def test_a_short_cut_gets_the_vector_of_the_reference_front_end(family, tmp_path):
    samples, extractor = Voice.draw(1).speak(6, 0), extractor_of(write_network(tmp_path / "a.onnx", NAMES[family]))
    expected = literal_vector(reference_features(samples, family))
    np.testing.assert_allclose(embed(extractor, samples).vector, expected, atol=1e-3)


def test_a_long_recording_is_the_mean_of_its_windows_by_their_speech(toy):
    samples, extractor = np.concatenate([Voice.draw(n).speak(10, n) for n in range(3)]), extractor_of(toy)
    speech = extractor.speech(Audio([(np.float32(samples).__getitem__, len(samples))], RATE))
    weights = [own.sum() for own in np.split(speech, [1000, 2000])]
    windows = [own - own.mean(axis=0) for own in np.split(reference_fbank(samples), [1000, 2000])]
    found = embed(extractor, samples)
    np.testing.assert_allclose(found.vector, np.average([*map(literal_vector, windows)], 0, weights), atol=1e-3)
    assert found.seconds == sum(weights) / 100


def test_long_silence_and_digital_zeros_leave_the_vector_as_it_was(toy):
    extractor, speech = extractor_of(toy), Voice.draw(2).speak(8, 0)
    hiss = speech[np.argmin(np.convolve(speech**2, np.ones(800), "valid")) :][:800].std()
    hiss *= np.random.default_rng(0).standard_normal(3 * RATE)
    plain = embed(extractor, speech).vector
    for padding in (hiss, np.zeros(RATE)):
        padded = np.concatenate([padding, speech, padding])
        ours, with_padding = embed(extractor, padded).vector, literal_vector(reference_features(padded))
        assert np.linalg.norm(ours - plain) < 0.5 * np.linalg.norm(with_padding - plain)


def test_pauses_of_up_to_two_seconds_are_heard():
    speech = np.repeat([False, True, False, True, False, True], [300, 50, 200, 50, 201, 50])
    expected = np.repeat([False, True, False, True], [280, 340, 161, 70])
    np.testing.assert_array_equal(with_short_pauses(speech), expected)
    assert not with_short_pauses(np.zeros(100, bool)).any()


def test_telephone_audio_reaches_the_network_at_its_own_rate(toy):
    call = soxr.resample(Voice.draw(3).speak(6, 0), RATE, 8000)
    expected = literal_vector(reference_features(soxr.resample(call, 8000, RATE)))
    assert cosine(embed(extractor_of(toy, 8000), call).vector, expected) > 0.999
    assert (
        extractor_of(toy, 8000).identity
        != extractor_of(toy).identity
        == extractor_of(toy, precision="float32").identity
    )


@pytest.mark.parametrize(
    ("written", "family"),
    [
        ({"names": ("feature", "embedding")}, "3d-speaker"),
        ({"names": ("feats", "embs")}, "wespeaker"),
        ({"names": ("x", "embedding"), "framework": "wespeaker"}, "wespeaker"),
        ({"names": ("in", "out"), "framework": "3D-Speaker"}, "3d-speaker"),
    ],
)
def test_the_family_is_told_by_metadata_and_then_by_names(written, family, tmp_path):
    assert describe_network(write_network(tmp_path / "a.onnx", **written)).family == family


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"names": ("in", "out")}, "--network-family"),
        ({"framework": "nemo"}, "it is from 'nemo'"),
        ({"shape": ("batch", "frames", 64)}, "80 bins"),
        ({"shape": ("batch", 200, 80)}, "any frames"),
        ({"sample_rate": "8000"}, "for audio at 8000 Hz"),
        ({"pools": False}, "no embedding"),
    ],
)
def test_a_network_that_cannot_be_fed_rightly_is_refused(written, message, tmp_path):
    with pytest.raises(InputError, match=rf"a\.onnx.*{re.escape(message)}"):
        describe_network(write_network(tmp_path / "a.onnx", **written))


def test_a_file_that_is_no_whole_network_is_refused_in_one_line(toy, capfd, monkeypatch):
    whole = toy.read_bytes()
    for content in (b"", whole[: len(whole) // 2], b"version https://git-lfs.github.com/spec/v1\n", b"<html>"):
        toy.write_bytes(content)
        with pytest.raises(InputError, match=r"^[^\n]*toy\.onnx is no ONNX network[^\n]*$"):
            describe_network(toy)
    assert capfd.readouterr() == ("", "")
    monkeypatch.setattr(limits, "NETWORK_BYTES", 5)
    with pytest.raises(InputError, match="larger than 5 bytes"):
        check_size(toy)


@pytest.mark.parametrize("batch", ["batch", 1])
def test_every_window_gets_its_own_vector_whatever_engine_and_batch_it_lands_in(batch, tmp_path, monkeypatch):
    monkeypatch.setattr(inference, "WORTH_COMPILING_FRAMES", 9000)
    path, rng = write_network(tmp_path / "a.onnx", shape=(batch, "frames", 80)), np.random.default_rng(0)
    windows = [rng.standard_normal((length, 80), np.float32) for length in rng.choice([98, 298, 311, 1000], 100)]
    run = inference.Inference(path.read_bytes(), describe_network(path), engines.FLOAT32, threads=1)
    with ThreadPoolExecutor(3) as callers:
        for found in callers.map(lambda _: dict(run(enumerate(windows))), range(3)):
            np.testing.assert_allclose([found[n] for n in range(100)], [*map(literal_vector, windows)], atol=1e-3)
    assert "_compiled" in vars(run)


@pytest.mark.parametrize(
    ("error", "may_reduce", "chosen"), [(0.005, True, "bfloat16"), (0.2, True, "float32"), (0, False, "float32")]
)
def test_reduced_precision_is_used_only_if_the_vectors_stay(error, may_reduce, chosen, toy, monkeypatch):
    """The processor's bfloat16 is simulated, by noise on the vectors."""
    rng, exact = np.random.default_rng(0), engines.compiled

    def compiled(onnx, output, threads, precision):
        engine, noise = exact(onnx, output, threads, engines.FLOAT32), error * (precision == engines.BFLOAT16)
        return lambda batch: (vectors := engine(batch)) * (1 + noise * rng.standard_normal(vectors.shape))

    monkeypatch.setattr(engines, "compiled", compiled)
    monkeypatch.setattr(engines, "has_bfloat16", lambda: True)
    windows = [rng.standard_normal((frames, 80), np.float32) for frames in (298, 998)]
    trials = try_compiled(toy.read_bytes(), describe_network(toy), windows, may_reduce, threads=1)
    assert [trial.precision for trial in trials if trial.passed] == [chosen]


def test_a_model_that_chose_bfloat16_uses_float32_on_a_processor_without_it(toy, monkeypatch):
    asked, exact = [], engines.compiled
    monkeypatch.setattr(inference, "WORTH_COMPILING_FRAMES", 0)
    monkeypatch.setattr(engines, "compiled", lambda *given: asked.append(given[-1]) or exact(*given[:-1], "float32"))
    for present in (True, False):
        monkeypatch.setattr(engines, "has_bfloat16", lambda present=present: present)
        embed(extractor_of(toy, precision=engines.BFLOAT16), Voice.draw(1).speak(3, 0))
    assert asked == [engines.BFLOAT16, engines.FLOAT32]


@given(st.lists(st.integers(1, 30), min_size=1, max_size=60), st.integers(6, 120), st.integers(100, 3000))
@example([5] * 60, 120, 100)
def test_a_small_allowance_keeps_every_speaker_and_their_recurrence(counts, per_speaker, in_all):
    sides = [Side(f"{who}-{n}", "", f"s{who}") for who, count in enumerate(counts) for n in range(count)]
    kept = cap_sides_evenly(sides, per_speaker, in_all)
    for who, count in enumerate(counts):
        own = [side.max_cuts for side in kept if side.speaker == f"s{who}"]
        assert len(own) >= min(count, 2)
        assert MIN_CUTS_PER_SIDE <= min(own) <= sum(own) <= per_speaker
    assert sum(side.max_cuts for side in kept) <= max(in_all, 12 * len(counts))


def test_a_runtime_that_gives_other_vectors_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(extra.load("onnxruntime"), "__version__", "1.28.0")
    with pytest.raises(InputError, match=r"onnxruntime 1\.28\.0 .* pip install"):
        engines.interpreted(write_network(tmp_path / "toy.onnx").read_bytes(), "embedding", 1)
