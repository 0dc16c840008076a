"""Models and stores of every released format open; damaged ones are refused."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, twinvox

from twinvox import Embedding, InputError, load
from twinvox.serving import model_folder, records
from twinvox.serving.records import open_records

SAVED = ROOT / "tests/saved"
VERSIONS = sorted(path.name.removeprefix("model-") for path in SAVED.glob("model-*"))
PAGE = 4096


def candidates(model, store, version):
    test = [SAVED / "voice.npy", "--seconds", 8] if "vectors" in version else [SAVED / "voice.flac"]
    answer = json.loads(twinvox("identify", "--model", model, "--store", store, *test, "--json", status=None).stdout)
    return {row["name"]: row["llr"] for row in answer["candidates"]}


@pytest.mark.parametrize("version", VERSIONS)
def test_saved_models_and_stores_score_as_they_did_also_once_they_are_written_again(version, tmp_path):
    expected = pytest.approx(json.loads((SAVED / f"scores-{version}.json").read_text()), abs=0.001)
    store = shutil.copy(SAVED / f"store-{version}.db", tmp_path / "db")
    assert candidates(SAVED / f"model-{version}", store, version) == expected
    assert store.read_bytes() == (SAVED / f"store-{version}.db").read_bytes()

    old = load(SAVED / f"model-{version}")
    (tmp_path / "model").mkdir()
    model_folder.save(replace(old, folder=tmp_path / "model"))
    with open_records(store, old, write=True) as speakers:
        speakers.add("newcomer", speakers.recordings(speakers.speakers()[0][0]))
    with open_records(store, write=True) as speakers:
        speakers.remove("newcomer")
    with closing(sqlite3.connect(store)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (2,)
    assert candidates(tmp_path / "model", store, version) == expected


def half_zeroed(data):
    return data[: len(data) // 2].ljust(len(data), b"\0")


def one_bit_flipped(data):
    place = len(data) * 3 // 4
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


DAMAGE = {
    "half copied": half_zeroed,
    "zeros at the very end": lambda data: data[:-12] + bytes(12),
    "cut short": lambda data: data[:-9],
    "one bit": one_bit_flipped,
    "empty": lambda data: b"",
}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_model_is_refused_by_the_name_of_the_file(version, damage, tmp_path):
    folder = shutil.copytree(SAVED / f"model-{version}", tmp_path / "model")
    for file in folder.iterdir():
        whole = file.read_bytes()
        if damage(whole) != whole and not (
            damage is one_bit_flipped and version.startswith("1") and file.suffix == ".json"
        ):
            file.write_bytes(damage(whole))
            with pytest.raises(InputError, match=file.name):
                load(folder)
            file.write_bytes(whole)
    load(folder)


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_changed_setting_is_damage_too(version, tmp_path):
    description = shutil.copytree(SAVED / f"model-{version}", tmp_path / "model") / "model.json"
    description.write_text(description.read_text().replace('"hangover": 5', '"hangover": 4'))
    with pytest.raises(InputError, match=r"model\.json"):
        load(description.parent)


def full_size_store(path, version):
    """Its supervectors span many pages, as a real model's do. The last speaker's are at the file's end."""
    rng, model = np.random.default_rng(0), load(SAVED / "model-1")
    with open_records(path, model, write=True) as store:
        for name in "abc":
            store.add(name, [Embedding(rng.standard_normal(8, np.float32), 9, rng.integers(-30, 30, 61440, np.int8))])
    if version == 1:
        with closing(sqlite3.connect(path)) as database:
            drops = "".join(f"ALTER TABLE {table} DROP COLUMN checksum;" for table in ("speakers", "recordings"))
            drops += "ALTER TABLE recordings DROP COLUMN fingerprints; DROP TABLE rule;"
            database.executescript(f"{drops} PRAGMA user_version = 1; VACUUM;")
    return path.read_bytes()


STORE_DAMAGE = {
    "a byte short": lambda data: data[:-1],
    "part of a page short": lambda data: data[:-3000],
    "a page short": lambda data: data[:-PAGE],
    "half there": lambda data: data[: len(data) // 2],
    "half copied": half_zeroed,
    "last page zeroed": lambda data: data[:-PAGE] + bytes(PAGE),
}


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("damage", STORE_DAMAGE.values(), ids=STORE_DAMAGE)
def test_a_damaged_store_is_refused_and_left_as_it_is(version, damage, tmp_path, monkeypatch):
    path = tmp_path / "speakers.db"
    path.write_bytes(damaged := damage(full_size_store(path, version)))
    for write in (False, True):
        with pytest.raises(InputError, match=r"speakers\.db is (damaged|cut short)"), open_records(path, write=write):
            pass
    monkeypatch.setattr(records, "CHECKED_WHOLE_BYTES", 0)  # a large one fails where the damage is read
    with pytest.raises(InputError, match=r"speakers\.db is (damaged|cut short)"), open_records(path) as store:
        store.recordings("c")
    assert path.read_bytes() == damaged


def test_one_changed_bit_of_an_embedding_is_found(tmp_path):
    path = tmp_path / "speakers.db"
    path.write_bytes(one_bit_flipped(full_size_store(path, 2)))
    assert "speakers.db is damaged" in twinvox("list", "--store", path, status=2).said
