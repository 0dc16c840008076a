"""--extractor FILE.onnx through the recipe and the commands, with a tiny untrained network and synthetic voices."""

import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
from helpers import ROOT, follow, lists, recipe, redone, results, run, scores, stamps, table, twinvox, write
from networks import DIMENSIONS, literal_vector, write_network

from studies.calls import RATE, converse
from studies.reference_features import reference_features
from synthetic.voices import Voice
from twinvox import Embedding, Store, load
from twinvox.io import ark
from twinvox.io.tsv import read_tsv
from twinvox.recipe.configuration import resolve
from twinvox.recipe.plan import plan_of
from twinvox.recipe.training_data import TrainingData
from twinvox.systems import SYSTEMS
from twinvox.workflow.experiment import Experiment

EVALUATION = ("enroll", "test", "trials")
EVERY_LIST = ("train", "local_train", *EVALUATION)


@pytest.fixture(scope="module")
def neural(once, voices):
    """A finished run. The file that it was given has since gone."""

    def build(folder):
        given = [*lists(voices, EVERY_LIST), "--extractor", write_network(folder / "toy.onnx")]
        recipe(
            *given,
            "--test-durations",
            "full 3",
            "--precision",
            "float32",
            "--places",
            18,
            "--nj",
            2,
            "--exp",
            folder / "exp",
        )
        (folder / "toy.onnx").unlink()

    return once("neural", build) / "exp"


@pytest.fixture
def toy(tmp_path):
    return write_network(tmp_path / "my network.onnx")


def vectors(exp, name):
    return {key: ark.read(entry, exp) for key, entry in table(exp / f"ivectors/network/{name}/ivector.scp").items()}


def test_every_system_runs_on_the_networks_vectors(neural, voices):
    assert set(results(neural)) == {(name, condition) for name in SYSTEMS for condition in ("full", "3s")}
    assert results(neural)["best", "full"] < 30
    for key, vector in vectors(neural, "test").items():
        expected = literal_vector(reference_features(soundfile.read(voices / f"wav/{key}.wav")[0]))
        np.testing.assert_allclose(vector, expected, atol=1e-3)
    assert "--num-gauss" not in (neural / "report.html").read_text()


def test_the_run_learns_caution_in_simulated_places_and_offline_does_without_silero(neural, voices):
    model = load(neural / "model")
    assert len(table(neural / "places/lessons/ivector.scp")) > 18 * 4
    assert model.detector.onnx is None
    first, second = (model.embed(voices / f"wav/v30-{take}.wav", speaker="all") for take in (0, 1))
    learnt, worst = (own.verify(first, second) for own in (model, replace(model, caution=None)))
    assert learnt.reject_below < learnt.threshold != worst.threshold


def test_the_back_ends_train_with_the_directions_of_those_places(neural):
    settings, _ = resolve(["--exp", str(neural)], ROOT)
    directions = TrainingData(plan_of(settings, Experiment(neural))).curated.place_directions
    assert directions.shape == (18, DIMENSIONS)


def test_a_moved_model_serves_every_command(neural, voices, tmp_path):
    model, sounds = ["--model", shutil.copytree(neural / "model", tmp_path / "moved")], voices / "wav"
    whole = ["--speaker", "all"]  # an untrained network hears several speakers in one
    both, expected = [*model, "--store", tmp_path / "db", *whole], scores(neural, "best")

    def answer(*words):
        return json.loads(twinvox(*words, "--json", status=None).stdout)

    for name in ("v30", "v31"):
        twinvox("enroll", *both, name, sounds / f"{name}-0.wav")
    llr = pytest.approx(expected["v30", "v30-1"], abs=0.01)
    assert answer("verify", *both, "v30", sounds / "v30-1.wav")["llr"] == llr
    assert (
        answer("compare", *model, *whole, "--enrol-speaker", "all", sounds / "v30-0.wav", sounds / "v30-1.wav")["llr"]
        == llr
    )
    ranked = {row["name"]: row["llr"] for row in answer("identify", *both, sounds / "v31-2.wav")["candidates"]}
    assert ranked == pytest.approx({name: expected[name, "v31-2"] for name in ("v30", "v31")}, abs=0.01)
    printed = twinvox("embed", *model, sounds / "v30-1.wav").stdout.partition("[")[2].split()[:-1]
    np.testing.assert_allclose(np.float32(printed), vectors(neural, "test")["v30-1"], atol=1e-3)
    assert answer("diarize", *model, "--speakers", 1, sounds / "v30-1.wav")["speakers"] == ["speaker1"]
    twinvox("remove", "--store", tmp_path / "db", "v31")
    assert [row["name"] for row in answer("list", "--store", tmp_path / "db")["speakers"]] == ["v30"]

    keys = list(table(voices / "train/wav.scp"))
    trials = [f"{a} {b} {'non' * (a[:-1] != b[:-1])}target" for a in keys for b in keys if a != b]
    given = [
        "--enroll",
        voices / "train",
        "--test",
        voices / "train",
        "--trials",
        write(tmp_path, pairs=trials) / "pairs",
    ]
    facts = answer("calibrate", *model, *given, "--out", tmp_path / "new")
    assert facts["cllr"] <= facts["cllr_before"]
    assert "llr" in answer(
        "verify", "--model", tmp_path / "new", "--store", tmp_path / "db", "v30", sounds / "v30-1.wav", *whole
    )

    recipe(*model, *lists(voices, EVALUATION), "--stop-stage", 9, "--exp", tmp_path / "exp")
    assert scores(tmp_path / "exp", "best") == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("seconds", "distance", "kept"), [(150, 0.014, 2), (150, 0.002, 1), (5, 0.014, 1)])
def test_two_long_recordings_of_one_voice_are_not_taken_for_copies(seconds, distance, kept, neural, tmp_path):
    """The distances are those of CAM++: between two halves of a chapter, and to a copy in another format."""
    model, directions = load(neural / "model"), [[1, 0], [1 - distance, np.sqrt(1 - (1 - distance) ** 2)]]
    recordings = [Embedding(model.centre + np.pad(own, (0, len(model.centre) - 2)), seconds) for own in directions]
    with Store(tmp_path / "db", model) as store:
        assert store.enroll("reader", recordings, force=True) == kept


def test_only_another_network_redoes_the_embeddings(neural, toy, tmp_path):
    exp = shutil.copytree(neural, tmp_path / "exp")
    before = stamps(exp)
    recipe("--exp", exp, "--extractor", toy, "--nj", 1, "--stop-stage", 9)
    assert not redone(exp, before)
    recipe("--exp", exp, "--extractor", write_network(toy, seed=1), "--systems", "cosine", "--stop-stage", 8)
    run("steps/export_model.py", "--exp", exp)
    assert {"ivectors/network/train", "ivectors/network/test", "model", "previous-model"} <= redone(exp, before)
    assert (
        load(exp / "previous-model").embedding_id
        == load(neural / "model").embedding_id
        != load(exp / "model").embedding_id
    )


def test_with_no_training_lists_the_run_scores_with_the_raw_cosine(neural, voices, toy, tmp_path):
    said = recipe(
        *lists(voices, EVALUATION), "--extractor", toy, "--precision", "float32", "--exp", tmp_path / "exp"
    ).said
    enrolled, tests = vectors(neural, "enroll"), vectors(neural, "test")
    for (name, key), score in scores(tmp_path / "exp", "cosine-raw").items():
        first, second = enrolled[f"{name}-0"], tests[key]
        assert score == pytest.approx(first @ second / np.linalg.norm(first) / np.linalg.norm(second), abs=1e-4)
    assert set(results(tmp_path / "exp")) == {("cosine-raw", "full")}
    assert "there is no model" in said


def test_with_calls_to_judge_wide_band_training_is_heard_in_the_telephones_band(voices, toy, tmp_path):
    calls = shutil.copytree(voices / "test", tmp_path / "test")
    for key, path in table(calls / "wav.scp").items():
        soundfile.write(calls / f"{key}.wav", soxr.resample(soundfile.read(path)[0], 16000, RATE), RATE, "ULAW")
    write(calls, wav_scp=[f"{key} {calls}/{key}.wav" for key in table(calls / "wav.scp")])
    given = [*lists(voices), "--test", calls, "--extractor", toy, "--systems", "best", "--exp", tmp_path / "exp"]
    assert "at 8000 Hz" in recipe(*given, "--cut-by", "clock", "--precision", "float32", "--places", 0).said
    model, wide = load(tmp_path / "exp/model"), soundfile.read(voices / "wav/v0-0.wav")[0][: 160 * 1000 + 240]
    narrow = soxr.resample(soxr.resample(wide, 16000, RATE), RATE, 16000)
    tile = vectors(tmp_path / "exp", "train_10s")["v0-0-0000"]
    near, far = (np.linalg.norm(tile - literal_vector(reference_features(own))) for own in (narrow, wide))
    assert near < 0.2 * far
    llr = model.score(model.embed(voices / "wav/v30-0.wav"), model.embed(calls / "v30-1.wav"))
    assert llr == pytest.approx(scores(tmp_path / "exp", "best")["v30", "v30-1"], abs=0.01)


def test_unlabelled_calls_give_a_model_and_their_shared_prompt_is_left_out(toy, tmp_path):
    prompt = Voice.draw(99).speak(8, 0, RATE)
    (tmp_path / "calls").mkdir()
    for call in range(8):
        agent, customer = (Voice.draw(voice).speak(24, voice, RATE) for voice in (call, 10 + call))
        talk = converse(agent, customer, np.random.default_rng(call))
        soundfile.write(tmp_path / f"calls/{call}.wav", np.vstack([np.outer(prompt, [1, 0]), talk]), RATE)
    advice = run("utils/import_calls.py", "calls", "lists", cwd=tmp_path)
    follow(advice, "--extractor", toy, "--systems", "plda-local best", "--places", 0, cwd=tmp_path)
    exp = tmp_path / "exp/lists"
    assert load(exp / "model").system == "best"
    heard = dict.fromkeys("AB", 0.0)
    for key, seconds in table(exp / "ivectors/network/train_10s/utt2dur").items():
        heard["A" if "-A-" in key else "B"] += float(seconds) / 8
    assert heard["A"] == pytest.approx(heard["B"], abs=2)
    assert "the same audio is in several calls" in (exp / "report.html").read_text()


def test_a_wrong_file_or_option_gets_one_error_before_any_work(voices, toy, tmp_path):
    given = [*lists(voices), "--exp", tmp_path / "exp", "--extractor"]
    nameless = write_network(tmp_path / "nameless.onnx", ("in", "out"))
    for words, message in (
        (["absent.onnx"], "there is no file"),
        (["campplsu"], "campplus"),
        ([nameless], "--network-family"),
        ([toy, "--vectors", "xvector.scp"], "a network takes audio"),
    ):
        (error,) = [line for line in recipe(*given, *words, status=2).stderr.splitlines() if "error" in line]
        assert message in error
    assert not (tmp_path / "exp/data").exists()
    assert (
        "front end of wespeaker"
        in run("steps/fetch_network.py", *given, nameless, "--network-family", "wespeaker").said
    )


def test_no_telemetry_package_is_loaded_and_nothing_is_written_at_home(toy, tmp_path):
    program = f"""if True:
        import sys
        from twinvox.network import engines
        onnx = open({str(toy)!r}, "rb").read()
        engines.interpreted(onnx, "embedding", 1), engines.compiled(onnx, "embedding", 1, "float32")
        print([name for name, module in sys.modules.items() if name.startswith("openvino_telemetry") and module])"""
    (home := tmp_path / "home").mkdir()
    assert run(sys.executable, "-c", program, env={"HOME": str(home)}).stdout == "[]\n"
    assert not list(home.rglob("*"))


def test_experiments_with_two_extractors_are_compared_on_their_shared_trials(neural, finished, tmp_path):
    said = run("utils/compare_experiments.py", finished, neural, "--tsv", tmp_path / "out.tsv").stdout
    rows = read_tsv(tmp_path / "out.tsv")
    assert len(rows) == 2 * 2 * len(SYSTEMS)
    for row in rows:
        ours, theirs = (results(exp, row["measure"])[row["system_a"], row["condition"]] for exp in (finished, neural))
        found = [float(row[name]) for name in ("a", "b", "difference")]
        assert found == pytest.approx([ours, theirs, theirs - ours], abs=2e-3)
    assert "72 at full" in said
