"""twinvox diarize, blends of voices, and mono calls: on synthetic voices, with a tiny i-vector model."""

import json
import shutil

import numpy as np
import pytest
import soundfile
from helpers import tool, twinvox, utterances

from synthetic.voices import Voice
from twinvox import InputError, Rule, Store, Turn, load, turn_errors
from twinvox.io.rttm import read_rttm
from twinvox.io.tsv import read_tsv
from twinvox.serving import mono_calls

RATE, TURN_SECONDS = 16000, 6


def talk(*voices, seed=0):
    """Each takes a turn, in this order, with no pause between them."""
    sounds = {
        voice: iter(Voice.draw(voice).speak(TURN_SECONDS * len(voices), seed + voice).reshape(len(voices), -1))
        for voice in set(voices)
    }
    turns = [Turn(f"v{voice}", None, TURN_SECONDS * n, TURN_SECONDS * (n + 1)) for n, voice in enumerate(voices)]
    return np.concatenate([next(sounds[voice]) for voice in voices]), turns


@pytest.fixture(scope="module")
def model(finished):
    return load(finished / "model")


@pytest.fixture
def call(tmp_path):
    samples, turns = talk(30, 31, 30, 31, 30, 31)
    soundfile.write(tmp_path / "my call.wav", samples, RATE)
    return tmp_path / "my call.wav", turns


def test_the_command_writes_rttm_for_each_file_and_goes_on_after_a_bad_one(model, call, voices, tmp_path):
    soundfile.write(tmp_path / "silence.wav", np.zeros(3 * RATE), RATE)
    (tmp_path / "bad.wav").write_text("no audio")
    files = [tmp_path / "bad.wav", tmp_path / "silence.wav", call[0], voices / "wav/v30-0.wav"]
    result = twinvox("diarize", "--model", model.folder, *files, "--html", tmp_path / "page.html", status=2)
    (tmp_path / "found").write_text(result.stdout)
    found = read_rttm([tmp_path / "found"])
    assert {name: {turn.speaker for turn in own} for name, own in found.items()} == {
        "my_call": {"speaker1", "speaker2"},
        "v30-0": {"speaker1"},
    }
    assert turn_errors(call[1], found["my_call"]).der < 0.03
    assert "bad.wav" in result.stderr
    assert "no speech" in (tmp_path / "page.html").read_text()


def test_html_never_writes_over_a_recording(model, call):
    before = call[0].read_bytes()
    assert "FILE.html" in twinvox("diarize", "--model", model.folder, "--html", call[0], call[0], status=2).stderr
    assert call[0].read_bytes() == before


@pytest.mark.parametrize("seconds", [0, 0.01, 0.3, 5])
def test_what_is_not_talk_has_no_turns(model, seconds):
    time = np.arange(int(seconds * RATE)) / RATE
    for samples in (0 * time, 0.1 * np.sin(2 * np.pi * 425 * time), np.random.default_rng(0).normal(0, 0.1, len(time))):
        assert model.diarize_samples(samples, RATE).rttm("x") == ""


def test_digital_silence_does_not_turn_the_background_into_speech(model):
    speech, hiss = Voice.draw(30).speak(6, 0), np.random.default_rng(0).normal(0, 0.003, 15 * RATE)
    samples = np.concatenate([speech, np.zeros(3 * RATE), speech]) + hiss
    plain, padded = (model.diarize_samples(own, RATE).turns for own in (samples, np.pad(samples, (0, 5 * RATE))))
    assert len(plain) == 2
    assert turn_errors(plain, padded, collar=0.1).der == 0


def test_a_given_count_holds_and_talkers_on_two_channels_are_both_heard(model, call, tmp_path):
    samples, is_first = soundfile.read(call[0])[0], np.arange(36 * RATE) // (TURN_SECONDS * RATE) % 2 == 0
    assert [len(model.diarize(call[0], count).speakers) for count in (1, 2)] == [1, 2]
    soundfile.write(tmp_path / "two.wav", np.column_stack([samples * is_first, samples * ~is_first]), RATE)
    assert turn_errors(call[1], model.diarize(tmp_path / "two.wav").turns).der < 0.03
    assert turn_errors(call[1][1::2], model.diarize(tmp_path / "two.wav", channel=1).turns).der < 0.03
    with pytest.raises(InputError, match="from 1 to 100"):
        model.diarize(call[0], 101)


def test_enrolled_speakers_get_their_names_at_the_verdicts_threshold(model, call, voices, tmp_path):
    store = Store(tmp_path / "db", model)
    store.enroll("thirty one", model.embed(voices / "wav/v31-0.wav"))
    stranger, member = (store.identify(model.embed(call[0], speaker=number)).llr for number in (1, 2))
    assert stranger < member
    assert store.diarize(call[0], rule=Rule(threshold=member + 0.1)).speakers == ["speaker1", "speaker2"]
    words = ["--model", model.folder, "--store", store.path, f"--threshold={member - 0.1}", "--json"]
    assert json.loads(twinvox("diarize", *words, call[0]).stdout)["speakers"] == ["speaker1", "thirty one"]


def test_a_blend_is_neither_enrolled_nor_judged_until_one_speaker_is_picked(model, call, voices, tmp_path):
    words = ["enroll", "--model", model.folder, "--store", tmp_path / "db", "ann", call[0], "--json"]
    error = json.loads(twinvox(*words, status=2).stdout)["error"]
    assert error["code"] == "several_speakers"
    assert "2 talks for 18 s, from 0:06. Pick one with --speaker" in error["message"]
    twinvox(*words, "--speaker", "speaker2")
    store, blend = Store(tmp_path / "db", model), model.embed(call[0])
    first, second = (model.embed(voices / f"wav/v{voice}-1.wav") for voice in (30, 31))
    assert store.verify("ann", second).llr > store.verify("ann", first).llr + 2
    for refused in (
        lambda: store.enroll("bob", blend),
        lambda: store.verify("ann", blend),
        lambda: store.identify(blend),
        lambda: model.verify(first, blend),
        lambda: model.verify([first, blend], first),
    ):
        with pytest.raises(InputError, match="holds 2 speakers"):
            refused()
    assert model.verify(first, model.embed(call[0], speaker="all")).test_seconds == blend.seconds
    with pytest.raises(InputError, match="no speaker 3"):
        model.embed(call[0], speaker=3)


def test_mono_calls_are_imported_and_a_stopped_import_goes_on(model, tmp_path, monkeypatch):
    (calls := tmp_path / "calls").mkdir()
    for number in range(6):
        samples, _ = talk(*[30, 31 + 2 * number] * 2, seed=100 * number)
        soundfile.write(calls / f"{number}.wav", samples, RATE)
    soundfile.write(calls / "silence.wav", np.zeros(RATE), RATE)
    shutil.copy(calls / "0.wav", calls / "again.wav")
    diarize, done = mono_calls._diarize, []

    def stopping_once(model, path, speakers):
        done.append(path.stem)
        if done == ["0", "1", "2"]:
            raise KeyboardInterrupt
        return diarize(model, path, speakers)

    monkeypatch.setattr(mono_calls, "_diarize", stopping_once)
    words = [calls, tmp_path / "out", "--model", model.folder, "--speakers", 2, "--nj", 1]
    with pytest.raises(KeyboardInterrupt):
        tool("import_calls", *words)
    assert "6 calls, 12 local speakers" in tool("import_calls", *words)
    assert sorted(done) == ["0", "1", "2", "2", "3", "4", "5", "silence"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["calls", "out"]

    for u in utterances(tmp_path / "out"):  # each lies inside one true turn, of its own speaker
        turn, last = (u.start + 0.2) // TURN_SECONDS, (u.end - 0.2) // TURN_SECONDS  # a voice starts with a pause
        assert (last, u.speaker[-1]) == (turn, "12"[int(turn) % 2])
    assert {row["why"] for row in read_tsv(tmp_path / "out/skipped.tsv")} == {"copies", "without speech"}
    assert len(read_rttm([tmp_path / "out/diarized.rttm"])) == 6
