"""Turn a command line into settings: add the defaults, recall how the experiment was started, and check the whole."""

import os
import shlex
import shutil
import textwrap
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from twinvox.errors import InputError
from twinvox.recipe.layout import experiments_folder
from twinvox.recipe.option_words import Given, parse_value, parse_words, read_config
from twinvox.recipe.settings import OPTIONS, STAGE_CONFS, Settings, flag
from twinvox.recipe.values import IVECTOR
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.files import read_json, write_json
from twinvox.workflow.processes import usable_cores

SOURCES = {"corpus", "train", "local_train", "model"}  # naming one of these describes an experiment afresh
FOR_ONE_RUN = {"exp", "stage", "stop_stage"}
MEMORY = "options.json"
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


def _check_combination(settings: Settings) -> None:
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
        (
            not (s.has_training or s.model or s.vectors or s.has_network),
            "evaluation lists need something to score with: give --train, --local-train, --model, --vectors, "
            "or a network as --extractor",
        ),
        (s.has_network and s.model, "--model holds its own extractor: drop --extractor"),
        (s.has_network and (s.vectors or s.feats), "a network takes audio: drop --extractor, or --vectors and --feats"),
        (
            s.network_family and isinstance(s.extractor, str) and s.has_network,
            "a named network needs no --network-family",
        ),
        (s.model and s.export, "--model scores with a finished model, and writes none: drop --export"),
        (s.export and not s.has_training, "--export calibrates on training speakers: give --train or --local-train"),
        (len(lists) in (1, 2) or (lists and not s.has_training), f"scoring also needs {' and '.join(lists)}"),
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


def _check_runner(command: str, root: Path) -> None:
    try:
        runner = shlex.split(command)[0]
    except ValueError as error:
        raise InputError(f"--cmd '{command}': {error}.") from None
    if not (shutil.which(root / runner) or shutil.which(runner)):
        raise InputError(f"the job runner '{runner}' was not found. Mend --cmd or cmd.sh.")


def remember(exp: Experiment, given: Sequence[Given]) -> None:
    """Paths inside the experiment are kept so that they move with it."""

    def portable(item: Given) -> Given:
        name, text, folder = item
        value = parse_value(item)
        inside = isinstance(value, Path) and value.is_relative_to(exp.folder)
        return name, exp.portable(str(value)) if inside else text, exp.portable(folder)

    write_json(exp.state / MEMORY, [portable(item) for item in given if item[0] not in FOR_ONE_RUN])


def _recall(exp: Experiment, named: Collection[str]) -> list[Given]:
    """How the experiment was started, less what this command line names anew."""
    earlier = read_json(exp.state / MEMORY) if (exp.state / MEMORY).is_file() else []
    return [
        (name, exp.located(text), exp.located(folder))
        for name, text, folder in earlier
        if name == "config" or name not in named
    ]


def _usual_name(named: Mapping[str, Any]) -> str:
    if named.get("corpus"):
        return named["corpus"]
    if "model" in named:
        return "scoring"
    return "own" if named.keys() & {*SOURCES, *EVALUATION} else "demo"


def _names(given: Sequence[Given]) -> set[str]:
    return {name for name, _, _ in _with_configs(given)}


def _presets(given: Sequence[Given], root: Path) -> list[Given]:
    """The corpus's, and then the one for networks."""
    last = {item[0]: item for item in given}
    corpus = parse_value(last["corpus"]) if "corpus" in last else None
    names = [corpus] * bool(corpus) + ["network"] * (parse_value(last["extractor"]) != IVECTOR)
    return [item for name in names for item in read_config(root / "conf" / f"{name}.conf", str(root))]


def resolve(words: Sequence[str], root: Path) -> tuple[Settings, list[Given]]:
    """The settings, and the options that describe the experiment."""
    given = parse_words(words, os.getcwd())
    named = {item[0]: parse_value(item) for item in _with_configs(given)}
    exp = named.get("exp") or experiments_folder(root) / _usual_name(named)
    if not named.keys() & SOURCES:
        given = list(dict.fromkeys([*_recall(Experiment(exp), named), *given]))
    if not _names(given) & {*SOURCES, *EVALUATION}:
        given = [("corpus", "demo", ""), *given]
    chosen = _with_configs(given)
    every = defaults(root)
    every += [*_presets([*every, *chosen], root), *chosen]
    values = {"nj": usable_cores(), "cmd": os.environ.get("train_cmd", "utils/run.py")}  # noqa: SIM112 - Kaldi's name
    values |= {item[0]: parse_value(item) for item in every} | {"exp": exp}
    settings = Settings(**values, folders={name: Path(folder) for name, _, folder in every})  # type: ignore[arg-type]
    _check_combination(settings)
    _check_runner(settings.cmd, root)
    return settings, given
