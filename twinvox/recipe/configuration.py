"""Turn a command line into settings: add the defaults, recall how the experiment was started, and check the whole."""

import os
import shlex
import shutil
import textwrap
from collections.abc import Sequence
from pathlib import Path

from twinvox.errors import InputError
from twinvox.recipe.layout import STATE
from twinvox.recipe.settings import (
    OPTIONS,
    STAGE_CONFS,
    Given,
    Settings,
    flag,
    parse_value,
    parse_words,
    read_config,
)
from twinvox.workflow.files import read_json
from twinvox.workflow.processes import usable_cores

SOURCES = {"corpus", "train", "local_train", "model"}  # naming one of these describes an experiment afresh
FOR_ONE_RUN = {"exp", "stage", "stop_stage"}
EVALUATION = ("enroll", "test", "trials")


def defaults(root: Path) -> list[Given]:
    return [given for name in STAGE_CONFS for given in read_config(root / "conf" / f"{name}.conf", str(root))]


def option_help(root: Path) -> str:
    """Defaults are read from conf/, so this text cannot drift from them."""
    values, lines = {name: text for name, text, _ in defaults(root)}, []
    for name, option in OPTIONS.items():
        text = option["help"] + (f" [{values[name]}]" if name in values else "")
        lines.append(textwrap.fill(text, 110, initial_indent=f"  {flag(name):<24}", subsequent_indent=" " * 26))
    return "\n".join(lines)


def _with_configs(given: Sequence[Given]) -> list[Given]:
    paths = [(parse_value(item), item[2]) for item in given if item[0] == "config" and item[1]]
    return [item for path, folder in paths for item in read_config(path, folder)] + list(given)


def _check(settings: Settings, root: Path) -> None:
    s, lists = settings, [flag(name) for name in EVALUATION if getattr(settings, name) is None]
    rules = [
        (
            s.corpus and (s.train or s.local_train or s.model),
            "--corpus brings its own training lists: drop one or other",
        ),
        (
            s.corpus and (s.vectors or s.feats or s.vad),
            "--corpus is audio; --vectors, --feats and --vad need own lists",
        ),
        (s.corpus_dir and s.corpus != "libri", "--corpus-dir goes with --corpus libri"),
        (s.model and (s.train or s.local_train), "--model scores with a finished model: drop it or the training lists"),
        (len(lists) in (1, 2) or (s.model and lists), f"scoring also needs {' and '.join(lists)}"),
        (s.vectors and (s.feats or s.vad), "--vectors skips the front end: drop --feats and --vad"),
        (
            s.vectors and (s.test_durations, s.enroll_duration) != ((float("inf"),), float("inf")),
            "ready embeddings cannot be cut to a duration. Write the cuts with utils/export_cuts.py, "
            "run your extractor on them, and give that directory",
        ),
        (s.num_ceps > s.num_mel_bins, "--num-ceps cannot exceed --num-mel-bins"),
        (0 < s.high_freq < s.low_freq + 1500, "--high-freq must lie 1500 Hz above --low-freq"),
        (s.stage is not None and s.stage > s.stop_stage, "--stage is past --stop-stage"),
    ]
    for broken, message in rules:
        if broken:
            raise InputError(f"{message}.")
    try:
        runner = shlex.split(s.cmd)[0]
    except ValueError as error:
        raise InputError(f"--cmd '{s.cmd}': {error}.") from None
    if not (shutil.which(root / runner) or shutil.which(runner)):
        raise InputError(f"the job runner '{runner}' was not found. Mend --cmd or cmd.sh.")


def resolve(words: Sequence[str], root: Path) -> tuple[Settings, list[Given]]:
    """The settings, and the options that the experiment should remember."""
    given = parse_words(words, os.getcwd())
    named = {item[0]: parse_value(item) for item in _with_configs(given)}
    own = named.keys() & (SOURCES | set(EVALUATION))
    usual_name = named.get("corpus") or ("scoring" if "model" in own else "own" if own else "demo")
    exp = named.get("exp") or root / "exp" / usual_name
    if not named.keys() & SOURCES and (memory := exp / STATE / "options.json").is_file():
        given = [
            (name, text, folder) for name, text, folder in read_json(memory) if name == "config" or name not in named
        ] + given
        given = list(dict.fromkeys(given))
    chosen = _with_configs(given)
    if not {item[0] for item in chosen} & SOURCES:
        if own:
            raise InputError("evaluation lists need something to score with: give --train, --local-train or --model.")
        given, chosen = [("corpus", "demo", ""), *given], [("corpus", "demo", ""), *chosen]
    corpus = next((parse_value(item) for item in reversed(chosen) if item[0] == "corpus"), None)
    preset = read_config(root / "conf" / f"{corpus}.conf", str(root)) if corpus else []
    every = [*defaults(root), *preset, *chosen]
    values = {"nj": usable_cores(), "cmd": os.environ.get("train_cmd", "utils/run.py")}  # noqa: SIM112 - Kaldi's name
    values |= {item[0]: parse_value(item) for item in every} | {"exp": exp}
    settings = Settings(**values, folders={name: Path(folder) for name, _, folder in every})  # type: ignore[arg-type]
    _check(settings, root)
    return settings, [item for item in given if item[0] not in FOR_ONE_RUN]
