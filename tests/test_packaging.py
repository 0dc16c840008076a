"""Installs outside the checkout. The dependencies are borrowed from the tests' own environment, to save time."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv

from helpers import ROOT, lists, results, run
from networks import write_network

from twinvox.network.extra import PACKAGES

CLEAN = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "TWINVOX_PYTHON")}
PIP = (sys.executable, "-m", "pip")


def call(*command):
    subprocess.run(command, env=CLEAN, check=True, capture_output=True)


def install(package, folder):
    """The command, and the mode and content of each file that `init` copies out."""
    venv.create(folder, symlinks=True)
    call(*PIP, "--python", folder / "bin/python", "install", "--no-deps", package)
    (next(folder.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(folder / "bin/twinvox", "init", "my recipe", cwd=folder, env=CLEAN)
    files = [path for path in (folder / "my recipe").rglob("[!.]*") if path.is_file()]
    return folder / "bin/twinvox", {p.relative_to(folder): (p.stat().st_mode, p.read_bytes()) for p in files}


def hide_the_extra(folder):
    hiding = f"import sys; sys.modules.update(dict.fromkeys({PACKAGES!r}))"
    (next(folder.glob("lib/*/site-packages")) / "without_neural.pth").write_text(hiding)


def test_a_wheel_and_a_git_url_give_one_recipe_which_needs_the_extra_only_for_networks(voices, tmp_path):
    project = shutil.copytree(ROOT, tmp_path / "project", ignore=shutil.ignore_patterns(".*", "exp", "__pycache__"))
    call(*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, project)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "test"]):
        call("git", "-C", project, *words)
    from_wheel, wheel_files = install(next(tmp_path.glob("*.whl")), tmp_path / "wheel")
    from_git, git_files = install(f"git+{project.as_uri()}", tmp_path / "git")
    assert wheel_files == git_files
    shutil.rmtree(project)
    hide_the_extra(tmp_path / "git")

    outside, demo = {"cwd": tmp_path, "env": CLEAN}, tmp_path / "git/my recipe/exp/demo"
    assert "synthesising" in run(tmp_path / "git/my recipe/run.sh", **outside).said
    assert results(demo)["best", "10s"] < 12
    model, sounds = ["--model", demo / "model", "--store", "speakers.db"], demo / "corpus/wav"
    run(from_wheel, "enroll", *model, "v200", sounds / "v200-0.wav", **outside)
    answer = run(from_git, "verify", *model, "v200", sounds / "v200-1.wav", "--json", "--threshold", 2.94, **outside)
    assert json.loads(answer.stdout)["accept"]
    assert "REJECT" in run(from_wheel, "verify", *model, "v200", sounds / "v201-1.wav", status=1, **outside).said

    network = [*lists(voices, ("enroll", "test", "trials")), "--extractor", write_network(tmp_path / "toy.onnx")]
    assert "twinvox[neural]" in run(tmp_path / "git/my recipe/run.sh", *network, status=2, **outside).said
    run(tmp_path / "wheel/my recipe/run.sh", *network, "--stop-stage", 9, **outside)
    assert (tmp_path / "wheel/my recipe/exp/own/scores/cosine-raw/full").exists()
    stored = ["--model", ROOT / "tests/saved/model-2-network", ROOT / "tests/saved/voice.flac"]
    assert "twinvox[neural]" in run(from_git, "embed", *stored, status=2, **outside).said
    run(from_wheel, "embed", *stored, **outside)
