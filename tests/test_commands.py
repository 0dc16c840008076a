"""The twinvox command and its store."""

import io
import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import soundfile
import soxr
from helpers import ROOT, scores, twinvox
from test_features import not_speech

from twinvox.data.embeddings import Embedding
from twinvox.errors import InputError
from twinvox.serving import store_file
from twinvox.serving.listening import NoSpeechError
from twinvox.serving.model_folder import load
from twinvox.serving.store import Store

SAVED = ROOT / "tests/saved"


@pytest.fixture
def ask(finished, tmp_path):
    def command(name, *words, **more):
        return twinvox(name, "--model", finished / "model", "--store", tmp_path / "db", *words, **more)

    return command


@pytest.fixture
def model(finished):
    return load(finished / "model")


def stranger(seed):
    rng = np.random.default_rng(seed)
    return Embedding(rng.standard_normal(12, np.float32), 9, rng.integers(-99, 99, 960, np.int8))


def test_verify_gives_the_recipes_score_and_its_verdict_sets_the_exit_status(ask, finished, voices):
    expected, test = scores(finished, "best")["v30", "v30-1"], voices / "wav/v30-1.wav"
    ask("enroll", "Zoë O'Hara", voices / "wav/v30-0.wav")
    verdict = json.loads(ask("verify", "Zoë O'Hara", test, "--json", "--prior", "99.9999%").stdout)  # below any floor
    assert verdict["system"] == "best"
    assert (verdict["llr"], verdict["accept"]) == (pytest.approx(expected, abs=0.01), True)
    assert verdict["threshold"] == pytest.approx(-np.log(999999))
    said = twinvox(
        "compare", "--model", finished / "model", voices / "wav/v30-0.wav", test, "--prior", 1e-9, status=1
    ).stdout
    assert said.startswith("REJECT")
    assert f"log ratio {verdict['llr']:.2f}" in said
    assert "not enrolled" in json.loads(ask("verify", "Zoe", test, "--json", status=2).stdout)["error"]["message"]
    assert "cannot support" in ask("verify", "Zoë O'Hara", test, "--far", "0.01%", status=2).said


def test_identify_names_a_speaker_or_nobody_and_embed_prints_the_recipes_vector(ask, model, finished, voices, tmp_path):
    with Store(tmp_path / "db", model) as store:
        for voice in range(30, 36):
            store.enroll(f"v{voice}", [model.embed(voices / f"wav/v{voice}-0.wav")], force=True)
    test, known = (
        voices / "wav/v31-1.wav",
        {m: score for (m, t), score in scores(finished, "best").items() if t == "v31-1"},
    )
    answer = json.loads(ask("identify", test, "--json", "--prior", 0.999999).stdout)
    assert (answer["name"], answer["llr"]) == (max(known, key=known.get), pytest.approx(max(known.values()), abs=0.01))
    assert answer["threshold"] == pytest.approx(np.log(6 / 999999))
    assert "nobody of the 6" in ask("identify", test, "--prior", 1e-9, status=1).said
    printed = twinvox("embed", "--model", finished / "model", test).stdout.partition("[")[2].split()[:-1]
    np.testing.assert_allclose(np.float32(printed), model.embed_samples(*soundfile.read(test)).vector, atol=1e-4)


def test_a_recording_counts_once_and_a_failed_enrolment_changes_nothing(ask, voices, tmp_path):
    first, second = voices / "wav/v30-0.wav", voices / "wav/v30-1.wav"
    soundfile.write(tmp_path / "copy.flac", soxr.resample(soundfile.read(first)[0], 16000, 44100), 44100)
    soundfile.write(tmp_path / "silence.wav", np.zeros(48000), 16000)
    assert "1 added, 1 in all" in ask("enroll", "a", first, first, tmp_path / "copy.flac").said
    assert "no speech" in ask("enroll", "a", second, tmp_path / "silence.wav", status=2).said
    assert [row["recordings"] for row in json.loads(ask("list", "--json").stdout)["speakers"]] == [1]
    assert (tmp_path / "db").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", not_speech())
def test_what_is_not_speech_gets_no_embedding(model, name):
    for seconds in (3, 40):
        with pytest.raises(NoSpeechError):
            model.embed_samples(not_speech(seconds=seconds)[name], 16000)


def test_too_little_speech_and_telephone_speech_are_refused(model, voices):
    samples = soundfile.read(voices / "wav/v30-0.wav")[0]
    with pytest.raises(NoSpeechError, match="At least 1 s"):
        model.embed_samples(samples[:15000], 16000)
    with pytest.raises(InputError, match="--sample-rate 8000"):
        model.embed_samples(soxr.resample(soxr.resample(samples, 16000, 8000), 8000, 48000), 48000)


def test_remove_leaves_no_trace_in_the_file(ask, model, tmp_path):
    with Store(tmp_path / "db", model) as store:
        for seed in range(60):
            store.enroll(f"speaker-{seed % 30:02d}", [stranger(seed)], force=True)
    traces = [b"speaker-07", stranger(7).vector.tobytes(), stranger(37).supervector.tobytes()[:200]]
    assert all(trace in (tmp_path / "db").read_bytes() for trace in traces)
    ask("remove", "speaker-07")
    assert not any(trace in file.read_bytes() for trace in traces for file in tmp_path.iterdir())
    assert len(ask("list").stdout.splitlines()) == 29


def test_writers_take_turns_and_a_killed_one_leaves_the_store_as_it_was(model, tmp_path):
    def enrol(seed):
        with Store(tmp_path / "db", model) as store:
            store.enroll(f"s{seed % 4}", [stranger(seed)], force=True)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(enrol, range(40)))
    dying = f"""if True:
        import os, pathlib, numpy, twinvox, twinvox.serving.records
        model = twinvox.load({str(model.folder)!r})
        with twinvox.serving.records.open_records(pathlib.Path({str(tmp_path / "db")!r}), model, write=True) as store:
            store.remove("s0")
            store.add("large", [twinvox.Embedding(numpy.ones(12), 9, numpy.ones(10**7, "int8"))])
            os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", dying]).returncode == -signal.SIGKILL
    assert (tmp_path / "db-journal").stat().st_mode & 0o777 == 0o600
    with Store(tmp_path / "db", model) as store:
        assert store.speakers() == [(f"s{n}", 10, 90) for n in range(4)]


def test_a_second_writer_waits_its_time_and_then_says_that_the_store_is_busy(model, tmp_path, monkeypatch):
    store = Store(tmp_path / "db", model)
    store.enroll("a", [stranger(0)])
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        monkeypatch.setattr(store_file, "LOCK_PATIENCE_SECONDS", 0.1)
        with pytest.raises(InputError, match=r"locked for 0\.1 s") as refusal:
            store.enroll("b", [stranger(1)], force=True)
        assert refusal.value.code == "busy"
        monkeypatch.undo()
        (release := threading.Timer(0.3, other.execute, ["COMMIT"])).start()
        store.enroll("c", [stranger(2)], force=True)
        release.join()
    assert [name for name, _, _ in store.speakers()] == ["a", "c"]


def test_audio_comes_from_a_pipe_from_bytes_or_from_an_open_file(model, voices):
    expected = model.embed(path := voices / "wav/v30-1.wav").vector
    with open(path, "rb") as file:
        for given in (path.read_bytes(), io.BytesIO(path.read_bytes()), file):
            np.testing.assert_array_equal(model.embed(given).vector, expected)
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        answer = twinvox("embed", "--model", model.folder, "--json", "-", stdin=cat.stdout)
    np.testing.assert_allclose(json.loads(answer.stdout)["embeddings"][0]["vector"], expected, atol=1e-4)
    assert "named twice" in twinvox("compare", "--model", model.folder, "-", "-", input="", status=2).said


def test_the_version_is_the_changelogs():
    assert f"## {twinvox('--version').stdout.split()[1]}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_other_files_newer_formats_and_other_models_are_refused_untouched(ask, finished, voices, tmp_path):
    sound, store = voices / "wav/v30-1.wav", tmp_path / "db"

    def refusal():
        before, said = store.read_bytes(), ask("enroll", "a", sound, status=2).said
        assert store.read_bytes() == before
        return said

    store.write_text("my notes")
    assert "twinvox store" in refusal()
    shutil.copy(SAVED / "store-1.db", store)
    assert "another model" in refusal()
    for pragma, message in (("user_version = 99", "Upgrade"), ("application_id = 0", "other program")):
        sqlite3.connect(store, isolation_level=None).execute(f"PRAGMA {pragma}").connection.close()
        assert message in refusal()

    broken = shutil.copytree(finished / "model", tmp_path / "model")
    (broken / "ubm.ark").write_bytes(b"")
    assert "cut short" in twinvox("embed", "--model", broken, sound, status=2).said
    (broken / "model.json").write_text('{"format_version": 99}')
    assert "Upgrade" in twinvox("embed", "--model", broken, sound, status=2).said
