"""The commands that use a model with no store, or make one. Each docstring is its command's line in --help."""

import math
import shutil
import stat
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from twinvox.serving import adaptation
from twinvox.serving.blends import WHOLE
from twinvox.serving.cli.answer import Answer
from twinvox.serving.cli.inputs import embedding_of, model_of
from twinvox.serving.recalibration import recalibrate
from twinvox.workflow.files import new_folder

PACKAGE = Path(__file__).resolve().parents[2]
RECIPE_FILES = (
    "run.sh",
    "cmd.sh",
    "path.sh",
    "pyproject.toml",
    "requirements.lock",
    "README.md",
    "CHANGELOG.md",
    "LICENSE",
)
RECIPE_FOLDERS = "conf", "docs", "local", "steps", "utils"


def embed(options: Namespace) -> Iterator[Answer]:
    """print embeddings, as a Kaldi text archive"""
    model = model_of(options)
    found = {name: embedding_of(model, name, options, options.speaker or WHOLE) for name in options.audio}
    lines = [f"{'_'.join(name.split())}  [ {' '.join(map(str, e.vector))} ]" for name, e in found.items()]
    facts = [
        {"audio": name, "seconds": e.seconds if e.seconds > 0 else None, "vector": e.vector.tolist()}
        for name, e in found.items()
    ]
    yield Answer(lines, {"embeddings": facts})


def adapt(options: Namespace) -> Iterator[Answer]:
    """write a copy of the model, adapted to unlabelled recordings from its place of use"""
    found = adaptation.adapt(
        model_of(options), options.audio, options.out, options.channel, options.seconds or math.nan
    )
    lines = [f"found {found.voices} voices in {found.recordings} recordings"]
    lines += [f"{found.not_sampled} more were not needed"] * bool(found.not_sampled)
    lines += [f"{found.without_speech} more held under 2 s of speech"] * bool(found.without_speech)
    lines += ["audio that many of them share, such as a prompt, will be left out"] * found.has_prompts
    yield Answer([*lines, f"wrote {options.out}"], asdict(found))


def calibrate(options: Namespace) -> Iterator[Answer]:
    """write a copy of the model, calibrated on your own labelled trials"""
    facts = recalibrate(model_of(options), options.enroll, options.test, options.trials, options.vectors, options.out)
    line = "on {trials:,} trials Cllr went from {cllr_before:.3f} to {cllr:.3f}; minCllr is {min_cllr:.3f}"
    yield Answer([line.format(**facts), f"wrote {options.out}"], facts)


def init(options: Namespace) -> Iterator[Answer]:
    """copy the recipe, with its library, into a new folder"""
    recipe = PACKAGE / "_recipe" if (PACKAGE / "_recipe").is_dir() else PACKAGE.parent
    unwanted = shutil.ignore_patterns("__pycache__", "_recipe")
    with new_folder(options.folder) as folder:
        for source in (PACKAGE, *(recipe / name for name in RECIPE_FOLDERS)):
            shutil.copytree(source, folder / source.name, ignore=unwanted)
        for name in RECIPE_FILES:
            shutil.copy(recipe / name, folder)
        for path in folder.rglob("*"):  # the install may be read-only, and the copy is the user's to change
            path.chmod(path.stat().st_mode | stat.S_IWUSR)
        # This Python has every package already, so path.sh needs no network.
        (folder / ".python").write_text(f"{sys.executable}\n")
    yield Answer([f"the recipe is in {options.folder}; start with its ./run.sh"], {})
