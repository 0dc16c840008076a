"""On a part of the libri corpus: about a minute of each chapter, and ten speechocean762 speakers."""

import json
from dataclasses import replace
from itertools import combinations, cycle

import numpy as np
import pytest
import soundfile
import soxr
from helpers import SMALL, follow, recipe, results, run, scores, table, twinvox, write
from test_features import MFCC, signal
from test_network import cosine, embed, extractor_of

from studies.calls import write_calls
from studies.reference_features import reference_features
from studies.sites import Site, share, tally
from studies.thresholds import false_accept_rate
from twinvox import Rule, load, turn_errors
from twinvox.errors import Faults
from twinvox.evaluation.metrics import Roc
from twinvox.features.frontend import FrontEnd
from twinvox.features.simulation.places import Place
from twinvox.features.vad import VqVad
from twinvox.io.datadir import read_data_dir
from twinvox.io.rttm import read_rttm
from twinvox.io.tsv import read_tsv
from twinvox.network import engines, inference
from twinvox.serving import model_folder

QUICK = ["--places", 0, "--nj", 1]
FILES = {"train-clean-5": 4, "dev-clean": 6, "dev-other": 6, "test-clean": 8}  # of each chapter


def link_part_of(speech, folder, counts=FILES, chapters=None):
    files = [speech / "LibriSpeech/SPEAKERS.TXT"]
    for part, count in counts.items():
        for chapter in sorted((speech / "LibriSpeech" / part).glob("*/*"))[:chapters]:
            files += sorted([*chapter.glob("*.opus"), *chapter.glob("*.flac")])[:count]
    for half in ("speechocean762/train", "speechocean762/test"):
        files += [speech / half / name for name in ("wav.scp", "spk2gender")]
        write(folder / half, utt2spk=(speech / half / "utt2spk").read_text().splitlines()[:100])
    for file in [*files, speech / "speechocean762/WAVE"]:
        (link := folder / file.relative_to(speech)).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)


@pytest.fixture(scope="module")
def libri(once, speech):
    def build(exp):
        link_part_of(speech, exp / "speech")
        sizes = [
            "--num-gauss",
            128,
            "--ivector-dim",
            80,
            "--lda-dim",
            40,
            "--ubm-frames",
            100_000,
            "--places",
            0,
            "--nj",
            1,
        ]
        recipe("--corpus", "libri", "--corpus-dir", exp / "speech", *sizes, "--exp", exp)

    return once("libri", build)


def readers(libri):
    return [u for u in read_data_dir(libri / "corpus/train", Faults(), libri) if u.corpus == "LibriSpeech"]


def test_a_reduced_recipe_reaches_its_error_rates_and_keeps_its_promises(libri):
    errors, cllrs, min_cllrs = (results(libri, column) for column in ("eer", "cllr", "min_cllr"))
    assert len(errors) == 24
    for condition, (plain, best, cllr) in {
        "10s": (7.5, 3.5, 0.2),
        "5s": (9.5, 5, 0.23),
        "3s": (12.5, 6.5, 0.3),
    }.items():
        assert errors["best", condition] < min(best, errors["cosine", condition])
        assert errors["cosine", condition] < plain
        assert cllrs["best", condition] < min(cllr, min_cllrs["best", condition] + 0.05)
        assert all(cllrs[name, condition] < min_cllrs[name, condition] + 0.1 for name in ("twin", "plda-local"))
        assert 0.003 < false_accept_rate(libri, condition, 0.01) < 0.03
    assert "Thresholds of “best”" in (libri / "report.html").read_text()


def write_noisy_room(libri, folder, seed):
    chapters, sexes = table(libri / "corpus/enroll/wav.scp"), table(libri / "corpus/enroll/spk2gender")
    place, one_each = Place.draw(["room", "machinery"], seed, 16000, []), {key.split("-")[0]: key for key in chapters}
    for number, key in enumerate(sorted(one_each.values(), key=sexes.get)):
        samples, name = soundfile.read(chapters[key], 30 * 16000)[0], f"{sexes[key]}-{key}"
        clips = {f"calls/{name}_0": samples[-80_000:]} | ({f"members/{name}": samples[:320_000]} if number % 2 else {})
        for stem, clip in clips.items():
            (path := folder / f"{stem}.wav").parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(path, place.hear(clip), 16000, "FLOAT")


def test_in_noisy_rooms_local_voices_keep_out_the_strangers_that_the_models_own_threshold_admits(libri, tmp_path):
    """A room has only fifteen members' calls, so their share is taken over three."""
    model = load(libri / "model")
    for seed in (1, 2, 3):
        write_noisy_room(libri, tmp_path / f"sites/room{seed}", seed)
    run("local/benchmark_sites.py", model.folder, tmp_path / "sites", "--out", tmp_path)
    found = {path.stem: {row["site"]: row for row in read_tsv(path)} for path in tmp_path.glob("sites-*/*.tsv")}
    assert all(float(row["strangers accepted %"]) <= 5 for rows in found.values() for row in rows.values())
    assert all(float(found[name]["mean"]["members accepted %"]) > 30 for name in ("store", "adapted"))
    site = Site.hear(model, tmp_path / "sites/room1")
    plain = Rule(threshold=model.rates.nearest(17, 4).threshold_for(0.01))
    unaided = tally(site, lambda name, call: model.verify(site.members[name], call, plain))
    assert share(unaided.strangers, "accept") > 0.2


def test_the_command_that_a_refusal_of_telephone_audio_names_gives_a_model_that_takes_it(libri, speech, tmp_path):
    call = tmp_path / "call.wav"
    narrow = soxr.resample(soundfile.read(readers(libri)[0].entry, 80_000)[0], 16000, 8000)
    soundfile.write(call, np.repeat(narrow, 2), 16000)
    command = twinvox("embed", "--model", libri / "model", call, status=2).stderr.rpartition(": ")[2].split()
    link_part_of(speech, tmp_path / "speech", dict.fromkeys(FILES, 2) | {"test-clean": 5}, chapters=14)
    run(*command, "--corpus-dir", "speech", *SMALL, "--systems", "cosine", "--stop-stage", 8, cwd=tmp_path)
    run("steps/export_model.py", "--exp", command[-1], cwd=tmp_path)
    assert load(tmp_path / command[-1] / "model").embed(call).seconds > 3


def test_compare_gives_the_recipes_score_for_the_same_audio(libri, tmp_path):
    (model, test), expected = max(scores(libri, "best", "3s").items(), key=lambda item: item[1])
    recording, start, _ = table(libri / "corpus/test/segments")[test].split()
    for name, key, first, seconds in (("a.wav", model, 0, 150), ("b.wav", recording, float(start), 3)):
        soundfile.write(
            tmp_path / name, *soundfile.read(libri / f"corpus/wav/{key}.wav", 16000 * seconds, int(16000 * first))
        )
    verdict = twinvox(
        "compare", "--model", libri / "model", tmp_path / "a.wav", tmp_path / "b.wav", "--json", status=None
    )
    assert json.loads(verdict.stdout)["llr"] == pytest.approx(expected, abs=0.002)


def test_campplus_gives_the_reference_vectors_in_the_fastest_precision(libri, campplus, monkeypatch):
    monkeypatch.setattr(inference, "WORTH_COMPILING_FRAMES", 0)
    extractor = extractor_of(campplus, precision=engines.BFLOAT16 if engines.has_bfloat16() else engines.FLOAT32)
    reference = engines.interpreted(extractor.onnx, extractor.description.output, threads=1)
    for recording, seconds in zip(readers(libri)[::40], cycle([10, 3, 4.56, 2]), strict=False):
        samples = soundfile.read(recording.entry, int(seconds * 16000))[0]
        assert cosine(embed(extractor, samples).vector, reference(reference_features(samples)[None])[0]) > 0.999


def test_twenty_speakers_give_campplus_a_model_that_is_calibrated_on_others(libri, campplus, tmp_path):
    run("utils/subset_data_dir.py", libri / "corpus/local_train", tmp_path / "few", "--speakers", 20)
    given = [
        "--local-train",
        tmp_path / "few",
        "--max-cuts-per-speaker",
        3,
        "--systems",
        "best",
        "--places",
        0,
        "--nj",
        1,
    ]
    recipe(*given, "--extractor", campplus, "--stop-stage", 8, "--exp", tmp_path / "exp")
    run("steps/export_model.py", "--exp", tmp_path / "exp")
    model, chapters = load(tmp_path / "exp/model"), sorted(table(libri / "corpus/enroll/wav.scp").items())[:36]
    heard = {key: model.embed_samples(*soundfile.read(path, 8 * 16000), speaker="all") for key, path in chapters}
    pairs = list(combinations(heard, 2))
    target = np.array([first.split("-")[0] == second.split("-")[0] for first, second in pairs])
    roc = Roc(np.array([model.score(heard[first], heard[second]) for first, second in pairs]), target)
    assert roc.eer < 0.05
    assert roc.cllr < roc.min_cllr + 0.15


@pytest.fixture(scope="module")
def diarizing_model(once, libri, campplus, silero):
    """CAM++ and Silero, beside a scorer that diarizing does not use."""

    def build(folder):
        network, starts = extractor_of(campplus), (soundfile.read(u.entry, 32_000)[0] for u in readers(libri)[::10])
        centre = np.mean([embed(network, samples).vector for samples in starts], axis=0)
        folder.mkdir()
        model_folder.save(replace(load(libri / "model", silero), folder=folder, extractor=network, centre=centre))

    return once("diarizing_model", build)


def test_the_voice_that_takes_every_mono_call_is_marked_as_an_agent(diarizing_model, libri, tmp_path):
    one_each = list({key.split("-")[0]: path for key, path in table(libri / "corpus/enroll/wav.scp").items()}.values())
    (tmp_path / "calls").mkdir()
    for number, customer in enumerate(one_each[1:6]):
        sides = soundfile.read(customer, 8 * 16000)[0], soundfile.read(one_each[0], 7 * 16000, 7 * 16000 * number)[0]
        soundfile.write(tmp_path / f"calls/{number}.wav", soxr.resample(np.concatenate(sides), 16000, 8000), 8000)
    run("utils/import_calls.py", tmp_path / "calls", tmp_path / "out", "--model", diarizing_model, "--speakers", 2)
    assert table(tmp_path / "out/spk2role") == {f"{number}-speaker2": "agent" for number in range(5)}


def test_campplus_and_silero_tell_who_spoke_when_in_calls_and_meetings(diarizing_model, speech, tmp_path):
    model = load(diarizing_model)
    for style, speakers, worst in (("call", 2, 0.03), ("meeting", 3, 0.15)):
        sizes = ["--style", style, "--speakers", speakers, "--count", 1, "--seconds", 45]
        run("local/simulate_talks.py", speech / "LibriSpeech/test-clean", tmp_path / style, *sizes)
        ((name, true),) = read_rttm([tmp_path / style / "reference.rttm"]).items()
        found = model.diarize(tmp_path / style / f"audio/{name}.wav")
        assert len(found.speakers) == speakers
        assert turn_errors(true, found.turns).der < worst


def test_vq_vad_beats_an_energy_threshold_in_noise(speech):
    """The truth is the clean recording's loud and quiet frames. The threshold is Kaldi's, or the paper's 30 dB."""
    rng, errors, front_end = np.random.default_rng(0), [], FrontEnd(MFCC, VqVad(-75, 0))
    for reader in sorted((speech / "LibriSpeech/dev-clean").iterdir())[:12]:
        files = sorted([*reader.glob("*/*.opus"), *reader.glob("*/*.flac")])[:3]
        clean = np.concatenate([np.pad(soundfile.read(file)[0], 16000) for file in files])
        level = 10 * np.log10(MFCC.power(clean) @ MFCC.power_weights + 1e-12)
        truth, sure = level > level.max() - 30, np.abs(level - level.max() + 30) > 5
        noisy = signal(clean + clean.std() * 10 ** (-10 / 20) * rng.standard_normal(len(clean)))
        cepstra, cues = noisy.analyse(0, noisy.frames)
        energy = cepstra[:, 0] + 2 * np.log(32768)
        decisions = (
            front_end.speech(cepstra, cues),
            energy > 5.5 + 0.5 * energy.mean(),
            energy > energy.max() - np.log(1000),
        )
        errors.append([np.mean((found != truth)[sure]) for found in decisions])
    ours, *thresholds = np.mean(errors, axis=0)
    assert ours < 0.5 * min(thresholds)


def test_two_commands_lead_from_a_folder_of_mixed_formats_to_a_result(libri, tmp_path):
    folder, forms = (
        tmp_path / "voix réelles (2)",
        cycle([(".wav", 8000), (".flac", 44100), (".WAV", 16000), (".mp3", 22050), (".sph", 48000)]),
    )
    for recording, (suffix, rate) in zip(readers(libri)[:70], forms, strict=False):
        (speaker := folder / f"lecteur {recording.speaker}").mkdir(parents=True, exist_ok=True)
        samples = soxr.resample(soundfile.read(recording.entry, 25 * 16000)[0], 16000, rate)
        soundfile.write(speaker / f"{recording.id}{suffix}", samples, rate, format="NIST" if suffix == ".sph" else None)
    said = follow(run("utils/import_folder.py", folder, "mes listes", cwd=tmp_path), *QUICK, cwd=tmp_path).said
    assert "at 8000 Hz" in said
    assert results(tmp_path / "exp/mes listes")["best", "full"] < 20


def test_two_commands_lead_from_unlabelled_calls_to_a_model(libri, tmp_path):
    write_calls(tmp_path / "calls", readers(libri)[:75], agents=10, seconds=30)
    follow(run("utils/import_calls.py", "calls", "lists", cwd=tmp_path), *QUICK, cwd=tmp_path)
    exp = tmp_path / "exp/lists"
    assert {row["trials"] for row in read_tsv(exp / "results.tsv")} == {"held-out-same-recording"}
    assert results(exp)["best", "10s"] < 12
    sound = readers(libri)[-1].entry
    whole = ["--speaker", "all", "--enrol-speaker", "all"]  # a model this small hears two speakers in some readers
    said = twinvox("compare", "--model", exp / "model", *whole, sound, sound, status=None).said
    assert "no error rate is known" in said
