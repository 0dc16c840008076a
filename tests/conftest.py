import fcntl
import os
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, SMALL, lists, need, recipe, write
from hypothesis import settings

from synthetic.voices import Voice
from twinvox.io.audio import write_wav

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Builds a folder once for all of pytest's workers."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base

    def build_once(name, build):
        with open(base / f"{name}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (base / f"{name}.done").exists():
                shutil.rmtree(base / name, ignore_errors=True)
                build(base / name)
                (base / f"{name}.done").touch()
        return base / name

    return build_once


@pytest.fixture(scope="session")
def voices(once):
    """Synthetic lists: 16 speakers to train on, 8 with local labels alone, and 6 to evaluate."""

    def build(folder):
        def directory(name, numbers, takes, seconds):
            names = {f"v{voice}-{take}": voice for voice in numbers for take in takes}
            (folder / "wav").mkdir(parents=True, exist_ok=True)
            for key, voice in names.items():
                write_wav(
                    folder / f"wav/{key}.wav", [Voice.draw(voice).speak(seconds, 10 * voice + int(key[-1]))], 16000
                )
            write(
                folder / name,
                wav_scp=[f"{key} {folder}/wav/{key}.wav" for key in names],
                utt2spk=[f"{key} v{voice}" for key, voice in names.items()],
                spk2gender=[f"v{voice} {Voice.draw(voice).sex}" for voice in numbers],
            )
            return names

        directory("train", range(16), (0, 1), 30)
        directory("local_train", range(20, 28), (0,), 40)
        models, tests = directory("enroll", range(30, 36), (0,), 20), directory("test", range(30, 36), (1, 2), 6)
        pairs = [(model, key, voice) for model in models.values() for key, voice in tests.items()]
        write(
            folder,
            trials=[f"v{model} {key} {'target' if model == voice else 'nontarget'}" for model, key, voice in pairs],
        )

    return once("voices", build)


@pytest.fixture(scope="session")
def options(voices):
    return [*lists(voices, ("train", "local_train", "enroll", "test", "trials")), *SMALL, "--test-durations", "full 3"]


@pytest.fixture(scope="session")
def finished(once, options):
    """An unbroken run. Tests only read it."""
    return once("finished", lambda exp: recipe(*options, "--exp", exp))


@pytest.fixture
def exp(finished, tmp_path):
    """A copy of it to change."""
    return Path(shutil.copytree(finished, tmp_path / "exp"))


@pytest.fixture(scope="session")
def speech():
    folder = os.environ.get("TWINVOX_SPEECH", "")
    need(folder and Path(folder, "LibriSpeech").is_dir(), "real speech: set TWINVOX_SPEECH")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def campplus():
    file = os.environ.get("TWINVOX_CAMPPLUS", "")
    need(Path(file).is_file(), "3D-Speaker's CAM++ in ONNX: set TWINVOX_CAMPPLUS")
    return Path(file).resolve()


@pytest.fixture(scope="session")
def silero():
    file = os.environ.get("TWINVOX_SILERO", "")
    need(Path(file).is_file(), "Silero's detector in ONNX: set TWINVOX_SILERO")
    return Path(file).resolve()


@pytest.fixture(scope="session")
def kaldi():
    folder = os.environ.get("TWINVOX_KALDI", "")
    need(folder and Path(folder, "compute-eer").exists(), "Kaldi's programs: set TWINVOX_KALDI")
    return Path(folder)


@pytest.fixture(scope="session")
def ffmpeg():
    return need(shutil.which("ffmpeg"), "ffmpeg")


@pytest.fixture
def checkout(tmp_path):
    """A copy of the recipe, under an awkward name. It keeps the compiled loops."""
    return shutil.copytree(
        ROOT, tmp_path / "check 'out' $(é); [x]", ignore=shutil.ignore_patterns(".*", "exp", "tests")
    )
