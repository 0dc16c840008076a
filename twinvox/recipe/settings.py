"""Every option of the recipe. Values come from conf/, a corpus's preset, --config and the command line, in turn."""

import difflib
import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any

from twinvox.backend.options import TECHNIQUES, Options
from twinvox.backend.transforms import TransformOptions
from twinvox.errors import InputError
from twinvox.io.datadir import parse_channel
from twinvox.io.text import parse_number, read_lines
from twinvox.systems import find_system

STAGE_CONFS = ("data", "mfcc", "vad", "ubm", "ivector", "backend")
LAST_STAGE = 10
SWITCHES = ("cross-fitting", *TECHNIQUES)


def _whole(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"\d+", text) or not least <= int(text) <= most:
            raise ValueError(f"give a whole number from {least} to {most}")
        return int(text)

    return parse


def _real(least: float, most: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not re.fullmatch(r"[-+]?\d*[.,]?\d+(e-?\d+)?", text) or not least <= parse_number(text) <= most:
            raise ValueError(f"give a number from {least:g} to {most:g}")
        return parse_number(text)

    return parse


def _one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"give one of {', '.join(choices)}")
        return text.lower()

    return parse


def _switch(text: str) -> bool:
    return _one_of("true", "false")(text) == "true"


def _several(parse_one: Callable[[str], Any]) -> Callable[[str], tuple[Any, ...]]:
    return lambda text: tuple(dict.fromkeys(map(parse_one, text.split())))


def _seconds(text: str) -> float:
    return _real(1, 3600)(text.removesuffix("s"))


def _duration(text: str) -> float:
    return float("inf") if text == "full" else _seconds(text)


def _system(name: str) -> str:
    find_system(name)
    return name


def _rate(text: str) -> int | None:
    return None if _one_of("auto", "8000", "16000")(text) == "auto" else int(text)


def _option(parse: Callable[[str], Any], text: str, default: Any = MISSING) -> Any:
    """An option with no default here has one in conf/."""
    return field(default=default, metadata={"parse": parse, "help": text})


@dataclass(frozen=True, kw_only=True)
class Settings:
    exp: Path = _option(Path, "folder for all output (exp/demo, exp/libri, exp/own; with --model, exp/scoring)")
    stage: int | None = _option(_whole(0, LAST_STAGE), "redo this stage and all later ones", None)
    stop_stage: int = _option(_whole(0, LAST_STAGE), "stop after this stage", LAST_STAGE)
    nj: int = _option(_whole(1, 1000), "parallel jobs (the usable cores)")
    cmd: str = _option(str, "job runner (train_cmd in cmd.sh)")
    config: Path | None = _option(Path, "file of --option=value lines; may be repeated", None)

    corpus: str | None = _option(_one_of("demo", "libri"), "demo (synthetic voices) or libri (real speech)", None)
    corpus_dir: Path | None = _option(
        Path, "folder with LibriSpeech/ and speechocean762/; else they are downloaded", None
    )
    corpus_url: str = _option(str, "OpenSLR, or a mirror of it")
    corpus_enrolments: int = _option(_whole(1, 8), "utterances that a built-in corpus divides each enrolment into")
    corpus_test_seconds: int = _option(_whole(10, 30), "length of a built-in corpus's tests")
    train: Path | None = _option(Path, "data directory with speaker labels", None)
    local_train: Path | None = _option(Path, "data directory whose labels hold only inside a conversation", None)
    enroll: Path | None = _option(Path, "data directory; each speaker is a model", None)
    test: Path | None = _option(Path, "data directory", None)
    trials: Path | None = _option(Path, "lines of: model test target|nontarget", None)
    model: Path | None = _option(Path, "score with this model instead of training", None)
    vectors: str | None = _option(str, "name of each directory's ready embeddings: xvector.scp, or an .npz", None)
    feats: str | None = _option(str, "name of each directory's ready cepstra, feats.scp, in place of audio", None)
    vad: str | None = _option(str, "name of each directory's ready decisions, vad.scp, in place of VQ-VAD", None)
    channel: int | None = _option(parse_channel, "A or B, where reco2file_and_channel names none", None)
    gender: str | None = _option(_one_of("m", "f"), "m or f: train and test on one sex", None)

    test_durations: tuple[float, ...] = _option(_several(_duration), "seconds from the start of each test, or full")
    enroll_duration: float = _option(_duration, "seconds from the start of each enrolment utterance, or full")
    cut_by: str = _option(_one_of("speech", "clock"), "whether durations count speech or clock time")
    long_duration: float = _option(_real(20, 600), "training audio is divided into pieces of about this many seconds")
    short_duration: float = _option(_seconds, "seconds of the short cuts that train plda-short and twin")
    short_cuts: str = _option(_one_of("first", "all"), "the first cut of each piece, or all")
    extra_durations: tuple[float, ...] = _option(_several(_seconds), "more short training cuts to extract", ())
    max_cuts_per_speaker: int = _option(_whole(2, 10**6), "10 s training cuts kept for each speaker")
    max_cuts: int = _option(_whole(100, 10**8), "10 s training cuts kept in all, roughly")
    folds: int = _option(_whole(2, 10), "speaker folds for cross-fitting and development trials")

    sample_rate: int | None = _option(_rate, "8000, 16000, or auto: from the training audio's bandwidth")
    num_ceps: int = _option(_whole(8, 40), "cepstra, the log energy among them")
    num_mel_bins: int = _option(_whole(10, 60), "mel filters")
    low_freq: float = _option(_real(0, 1000), "Hz")
    high_freq: float = _option(_real(-1500, 8000), "Hz; zero or less counts down from half the sample rate")
    vad_floor: float = _option(_real(-200, 0), "dB re full scale, below which no frame is speech")
    vad_hangover: int = _option(_whole(0, 100), "frames kept each side of speech")

    num_gauss: int = _option(_whole(2, 8192), "UBM components")
    ubm_frames: int = _option(_whole(1000, 2 * 10**7), "frames sampled to train the UBM")
    ubm_iters: int = _option(_whole(1, 100), "EM iterations at full size")
    ubm_sample: str = _option(_one_of("all", "one-per-speaker"), "the utterances that the UBM samples")
    min_post: float = _option(_real(1e-4, 1), "posteriors below this share of a frame's largest are dropped")
    ivector_dim: int = _option(_whole(2, 1000), "rank of the total-variability matrix")
    ivector_iters: int = _option(_whole(1, 100), "EM iterations")
    ivector_cuts: int = _option(_whole(10, 10**8), "10 s cuts sampled to train it")
    ivector_training: str = _option(
        _one_of("cross-fitted", "published"), "cross-fitted, or published: as the papers do"
    )
    posterior_scale: float = _option(
        _real(0.01, 1), "how much the cross-fitted extractor trusts a frame, as neighbours are alike"
    )

    systems: tuple[str, ...] = _option(_several(_system), "the systems to train and score")
    export: str | None = _option(_system, "the system that model/ holds; see docs/recipe.md for the default", None)
    scores: str = _option(_one_of("calibrated", "raw"), "what scores/ holds: calibrated log likelihood ratios, or raw")
    lda_dim: int = _option(_whole(0, 4096), "dimensions after LDA; 0 for none")
    wccn: bool = _option(_switch, "within-class covariance normalisation")
    whiten: bool = _option(_switch, "whitening")
    radial: bool = _option(_switch, "radial Gaussianisation")
    length_norm: bool = _option(_switch, "length normalisation")
    plda_dim: int = _option(_whole(0, 4096), "rank of the speaker subspace; 0 for full")
    plda_iters: int = _option(_whole(1, 1000), "EM iterations")
    without: tuple[str, ...] = _option(_several(_one_of(*SWITCHES)), f"switch off any of: {' '.join(SWITCHES)}", ())

    folders: Mapping[str, Path]  # where each option was given: relative paths inside its lists start there

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    @property
    def content(self) -> str:
        """The table in each data directory that holds what is to be scored."""
        return self.vectors or self.feats or "wav.scp"

    @property
    def input_kind(self) -> str:
        return "vectors" if self.vectors else "features" if self.feats else "audio"

    @property
    def has_training(self) -> bool:
        return bool(self.corpus or self.train or self.local_train)

    @property
    def has_trials(self) -> bool:
        return bool(self.corpus or self.trials)

    @property
    def groups(self) -> list[str]:
        """The data directories that stage 0 writes."""
        return ["train"] * self.has_training + ["enroll", "test"] * self.has_trials

    def backend_options(self, note: Callable[[str], None] = lambda _: None) -> Options:
        transforms = TransformOptions(**self.pick("lda_dim", "wccn", "whiten", "radial", "length_norm"))
        return Options(
            transforms, self.plda_dim, self.plda_iters, tuple(sorted(set(self.without) & set(TECHNIQUES))), note
        )


OPTIONS = {option.name: option.metadata for option in fields(Settings) if option.metadata}
Given = tuple[str, str, str]  # an option's name, its text, and the folder that a relative path starts from


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse_value(given: Given) -> Any:
    name, text, folder = given
    if not text and Settings.__dataclass_fields__[name].default in (None, ()):
        return Settings.__dataclass_fields__[name].default
    try:
        if not text.strip():
            raise ValueError("it needs a value")
        value = OPTIONS[name]["parse"](text)
    except ValueError as error:
        raise InputError(f"{flag(name)} '{text}': {error}.") from None
    return Path(os.path.abspath(Path(folder, os.path.expanduser(value)))) if isinstance(value, Path) else value


def parse_words(words: Sequence[str], folder: str) -> list[Given]:
    """Both `--option value` and `--option=value`."""
    given, remaining = [], iter(words)
    for word in remaining:
        option, equals, value = word.partition("=")
        name = option.removeprefix("--").replace("-", "_")
        if name not in OPTIONS or not option.startswith("--"):
            close = difflib.get_close_matches(name, OPTIONS, 1)
            hint = (
                f"Did you mean {flag(close[0])}?"
                if close
                else 'Quote a list, as in --test-durations "10 5"; see --help.'
            )
            raise InputError(f"unknown option '{option}'. {hint}")
        if not equals and (value := next(remaining, "--")).startswith("--"):
            raise InputError(f"{option} needs a value.")
        given.append((name, value, folder))
        parse_value(given[-1])
    return given


def read_config(path: Path, folder: str) -> list[Given]:
    """Kaldi's format: one `--option=value` a line, and comments after `#`."""
    given = []
    for number, line in read_lines(path):
        if text := re.sub(r"(^|\s)#.*", "", line).strip():
            option, value = re.split(r"\s*=\s*|\s+|$", text, maxsplit=1)
            try:
                value = shlex.split(value)[0] if value[:1] in ("'", '"') else value
                given += parse_words([f"{option}={value}"], folder)
                if given[-1][0] in ("config", "exp"):
                    raise ValueError(f"give {option} on the command line.")
            except (InputError, ValueError) as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    return given
