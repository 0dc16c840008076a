"""What a model hears in a recording: talk, of the right band, that is neither a prompt nor a replay."""

import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
from helpers import lists, recipe, run, scores, table, twinvox, write
from networks import write_network
from test_network import cosine, embed, extractor_of

from synthetic.voices import Voice
from twinvox import InputError, Store, load
from twinvox.data.sound import Audio
from twinvox.features.bandwidth import is_narrowband
from twinvox.features.pitch import pitch_track
from twinvox.features.simulation import noises
from twinvox.features.simulation.places import KINDS, Place
from twinvox.serving.detector import choose_detector

RATE = 16000


@pytest.fixture
def model(finished):
    return load(finished / "model")


def pulses(hertz, rate):
    phase = 2 * np.pi * np.cumsum(hertz) / rate
    return sum(np.cos(k * phase) * (k * hertz < rate / 2) for k in range(1, 40))


def squeaks(seconds, seed=0):
    """Bursts with formants, which the VAD takes for speech, at a pitch that no talker has."""
    return Voice("f", 650, Voice.draw(1).formants, 5000).speak(seconds, seed)


def read_chapters(speech, count, seconds):
    files = [
        min(reader.glob("*/*.opus"), key=lambda file: -file.stat().st_size)
        for reader in sorted((speech / "LibriSpeech/dev-clean").iterdir())[:count]
    ]
    return [soundfile.read(file, seconds * RATE, dtype="float32")[0] for file in files]


def recoded(samples, **form):
    soundfile.write(file := io.BytesIO(), samples, RATE, **form)
    return soundfile.read(io.BytesIO(file.getvalue()))[0]


@pytest.mark.parametrize("hertz", [70, 120, 230, 380, 700])
def test_the_pitch_of_a_glide_is_followed(hertz):
    truth = hertz * np.linspace(1, 1.1, 8000)
    pitch, periodicity = pitch_track(pulses(truth, 8000))
    np.testing.assert_allclose(pitch, truth[200::80][: len(pitch)], rtol=0.015)
    assert periodicity.min() > 2 * np.median(pitch_track(np.random.default_rng(0).standard_normal(8000))[1])


def test_a_sound_that_the_vad_takes_for_speech_is_refused_and_left_out_of_a_longer_recording(model):
    unguarded, voice = load(model.folder, "none"), Voice.draw(30).speak(20, 1)
    assert unguarded.embed_samples(squeaks(5), RATE).seconds > 2
    with pytest.raises(InputError) as refusal:
        model.embed_samples(squeaks(5), RATE)
    assert (refusal.value.code, refusal.value.speak_again) == ("no_speech", True)

    alone, mixed = model.embed_samples(voice, RATE), np.concatenate([squeaks(20), voice])
    assert np.array_equal(alone.vector, unguarded.embed_samples(voice, RATE).vector)
    assert model.embed_samples(mixed, RATE).seconds < alone.seconds + 5 < unguarded.embed_samples(mixed, RATE).seconds


@pytest.mark.parametrize("rate", [8000, 16000])
def test_both_detectors_hear_real_speech_in_every_kind_of_place_and_silero_refuses_music(rate, speech, silero):
    talk, detectors = read_chapters(speech, 9, 4), [choose_detector(choice) for choice in ("signal", silero)]

    def heard(samples):
        samples = soxr.resample(np.float32(samples), RATE, rate)
        return [detector.talk(samples.__getitem__, len(samples), rate).any() for detector in detectors]

    for seed, (kind, samples) in enumerate(zip(KINDS, talk, strict=True)):
        assert heard(Place.draw(kind, seed, RATE, talk).hear(samples)) == [True, True], kind
    assert not heard(0.05 * noises.music(RATE, np.random.default_rng(0))[: 5 * RATE])[1]


def test_a_model_holds_the_detector_that_its_run_was_given(exp, silero, tmp_path):
    assert (
        "not Silero's"
        in run("steps/fetch_detector.py", "--exp", exp, "--detector", write_network(tmp_path / "x.onnx"), status=2).said
    )
    run("steps/fetch_detector.py", "--exp", exp, "--detector", silero)
    run("steps/export_model.py", "--exp", exp)
    assert load(shutil.move(exp / "model", tmp_path / "moved")).detector.onnx == silero.read_bytes()
    assert load(tmp_path / "moved", "signal").detector.onnx is None


def resampled(narrow, rate, how):
    times = np.arange(len(narrow) * rate // 8000) * 8000 / rate
    wide = narrow[times.astype(int)] if how == "repeat" else np.interp(times, np.arange(len(narrow)), narrow)
    return soxr.resample(wide, rate, RATE)


UPSAMPLING = {
    "repeating samples": lambda narrow: resampled(narrow, RATE, "repeat"),
    "repeating, to 44.1 kHz": lambda narrow: resampled(narrow, 44100, "repeat"),
    "straight lines, to 48 kHz": lambda narrow: resampled(narrow, 48000, "lines"),
    "zeros between": lambda narrow: np.kron(narrow, [1, 0]),
    "repeating, then MP3": lambda narrow: recoded(resampled(narrow, RATE, "repeat"), format="MP3"),
    "a filter, then hiss": lambda narrow: (
        soxr.resample(narrow, 8000, RATE)
        + 0.02 * narrow.std() * np.random.default_rng(0).standard_normal(2 * len(narrow))
    ),
}


@pytest.mark.parametrize("upsample", UPSAMPLING.values(), ids=UPSAMPLING)
def test_telephone_speech_is_recognised_however_it_was_upsampled(upsample, speech):
    for wide in read_chapters(speech, 6, 5):
        assert (is_narrowband(wide), is_narrowband(upsample(soxr.resample(wide, RATE, 8000)))) == (False, True)


def test_a_network_does_not_hear_the_image_that_upsampling_left(tmp_path):
    extractor, narrow = extractor_of(write_network(tmp_path / "toy.onnx")), Voice.draw(0).speak(5, 0, 8000)
    crude, proper = (embed(extractor, own) for own in (np.repeat(narrow, 2), soxr.resample(narrow, 8000, RATE)))
    assert cosine(crude.vector, proper.vector) > 0.995


def test_calibrate_refuses_telephone_audio_too(finished, voices, tmp_path):
    calls = shutil.copytree(voices / "test", tmp_path / "test")
    for key, path in table(calls / "wav.scp").items():
        soundfile.write(calls / f"{key}.wav", np.repeat(soxr.resample(soundfile.read(path)[0], RATE, 8000), 2), RATE)
    write(calls, wav_scp=[f"{key} {calls}/{key}.wav" for key in table(calls / "wav.scp")])
    given = [*lists(voices, ("enroll", "trials")), "--test", calls, "--out", tmp_path / "new", "--json"]
    error = json.loads(twinvox("calibrate", "--model", finished / "model", *given, status=2).stdout)["error"]
    assert (error["code"], "v30-1" in error["message"]) == ("narrowband", True)


def test_the_enrolled_recording_or_a_part_of_it_is_no_fresh_evidence(model, tmp_path):
    store, enrolled = Store(tmp_path / "db", model), Voice.draw(30).speak(20, 0)
    store.enroll("ann", model.embed_samples(enrolled, RATE))
    for replay in (
        enrolled,
        0.3 * enrolled[50_021:130_000],
        soxr.resample(soxr.resample(enrolled[1001:], RATE, 44100), 44100, RATE),
    ):
        for ask in (lambda test: store.verify("ann", test), store.identify):
            with pytest.raises(InputError, match="proves nothing"):
                ask(model.embed_samples(replay, RATE))
    mostly_new = np.concatenate([enrolled[:RATE], Voice.draw(30).speak(8, 1)])
    assert store.verify("ann", model.embed_samples(mostly_new, RATE)).test_seconds > 5


def test_a_command_with_one_file_gets_the_vector_that_a_longer_job_gets(model, voices):
    quick = replace(model, extractor=model.extractor.for_one_off())
    np.testing.assert_allclose(*(own.embed(voices / "wav/v30-0.wav").vector for own in (quick, model)), atol=1e-4)


def test_a_bad_file_among_many_gives_its_error_in_its_place(model, voices, tmp_path):
    (tmp_path / "notes.wav").write_text("not audio")
    soundfile.write(tmp_path / "brief.wav", Voice.draw(0).speak(4, 0)[4000:19900], RATE)
    *errors, good = load(model.folder, "none").embed_each(
        [*(tmp_path / f"{name}.wav" for name in ("notes", "absent", "brief")), voices / "wav/v30-1.wav"]
    )
    assert [(error.code, error.speak_again) for error in errors] == [
        ("bad_audio", False),
        ("file", False),
        ("too_little_speech", True),
    ]
    assert good.seconds > 3


PROMPT = Voice.draw(99).speak(6, 0)


def behind_the_prompt(voices, name, folder):
    shutil.copytree(voices / name, folder)
    for key, path in table(folder / "wav.scp").items():
        soundfile.write(folder / f"{key}.wav", np.concatenate([PROMPT, soundfile.read(path)[0]]), RATE)
    return write(folder, wav_scp=[f"{key} {folder}/{key}.wav" for key in table(folder / "wav.scp")])


def assert_leaves_the_prompt_out(model, voices, with_prompt):
    plain, prompted = (model.embed(folder / "v30-1.wav").seconds for folder in (voices / "wav", with_prompt))
    assert prompted == pytest.approx(plain, abs=1)
    with pytest.raises(InputError, match="recorded prompts"):
        model.embed_samples(PROMPT, RATE)


def test_a_prompt_that_training_found_is_left_out_of_tests_by_the_recipe_and_the_model(options, voices, tmp_path):
    train, test = (behind_the_prompt(voices, name, tmp_path / name) for name in ("train", "test"))
    exp, given = tmp_path / "exp", ["--train", train, "--test", test, "--systems", "cosine", "--stop-stage", 9]
    recipe(*options, *given, "--exp", exp)
    run("steps/export_model.py", "--exp", exp)
    model = load(exp / "model")
    assert_leaves_the_prompt_out(model, voices, test)
    llr = model.score(model.embed(voices / "wav/v30-0.wav"), model.embed(test / "v30-1.wav"))
    assert llr == pytest.approx(scores(exp, "cosine")["v30", "v30-1"], abs=0.01)


def test_adapt_learns_a_places_prompt_and_refuses_one_persons_recordings(model, voices, tmp_path):
    train, test = (behind_the_prompt(voices, name, tmp_path / name) for name in ("train", "test"))
    assert model.extractor.speech(Audio([(PROMPT.__getitem__, len(PROMPT))], RATE)).sum() > 300
    said = twinvox("adapt", "--model", model.folder, "--out", tmp_path / "new", train).said
    assert "such as a prompt" in said
    assert_leaves_the_prompt_out(adapted := load(tmp_path / "new"), voices, test)
    assert (adapted.embedding_id, adapted.is_adapted) == (model.embedding_id, True)

    for take in range(12):
        soundfile.write(tmp_path / f"same{take}.wav", Voice.draw(40).speak(10, take), RATE)
    words = ["adapt", "--model", model.folder, "--out", tmp_path / "none", *tmp_path.glob("same*")]
    assert "Adapting takes 10 voices" in twinvox(*words, status=2).said
