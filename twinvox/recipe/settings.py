"""Every option of the recipe. Values come from conf/, its presets, --config and the command line, in turn."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any

from twinvox.backend.options import TECHNIQUES, Options
from twinvox.backend.transforms import TransformOptions
from twinvox.io.datadir import parse_channel
from twinvox.network.families import FAMILIES
from twinvox.recipe import values

STAGE_CONFS = ("data", "mfcc", "vad", "extractor", "ubm", "ivector", "backend")
LAST_STAGE = 10
PIECE_SECONDS = {"shrunk": 60, "published": 150}  # by --plda-training
SWITCHES = ("cross-fitting", *TECHNIQUES)
NETWORK_OPTIONS = ("network_family", "precision")
IVECTOR_OPTIONS = (
    *("num_gauss", "ubm_frames", "ubm_iters", "ubm_sample", "align_ceps", "min_post"),
    *("ivector_dim", "ivector_iters", "ivector_cuts", "ivector_training", "posterior_scale"),
)


def _option(parse: Callable[[str], Any], text: str, default: Any = MISSING) -> Any:
    """An option with no default here has one in conf/."""
    return field(default=default, metadata={"parse": parse, "help": text})


@dataclass(frozen=True, kw_only=True)
class Settings:
    exp: Path = _option(Path, "folder for all output (exp/demo, exp/libri, exp/own; with --model, exp/scoring)")
    stage: int | None = _option(values.whole(0, LAST_STAGE), "redo this stage and all later ones", None)
    stop_stage: int = _option(values.whole(0, LAST_STAGE), "stop after this stage", LAST_STAGE)
    nj: int = _option(values.whole(1, 1000), "parallel jobs (the usable cores)")
    cmd: str = _option(str, "job runner (train_cmd in cmd.sh)")
    config: Path | None = _option(Path, "file of --option=value lines; may be repeated", None)

    corpus: str | None = _option(values.one_of("demo", "libri"), "demo (synthetic voices) or libri (real speech)", None)
    corpus_dir: Path | None = _option(
        Path, "folder with LibriSpeech/ and speechocean762/; else they are downloaded", None
    )
    corpus_url: str = _option(str, "OpenSLR, or a mirror of it")
    corpus_enrolments: int = _option(
        values.whole(1, 8), "utterances that a built-in corpus divides each enrolment into"
    )
    corpus_test_seconds: int = _option(values.whole(10, 30), "length of a built-in corpus's tests")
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
    gender: str | None = _option(values.one_of("m", "f"), "m or f: train and test on one sex", None)

    test_durations: tuple[float, ...] = _option(
        values.several(values.duration), "seconds from the start of each test, or full"
    )
    enroll_duration: float = _option(values.duration, "seconds from the start of each enrolment utterance, or full")
    cut_by: str = _option(values.one_of("speech", "clock"), "whether durations count speech or clock time")
    long_duration: float | None = _option(
        values.or_auto(values.real(20, 600)),
        f"seconds in a long training piece; auto is {PIECE_SECONDS['shrunk']}, "
        f"or {PIECE_SECONDS['published']} with --plda-training published",
    )
    short_duration: float = _option(values.seconds, "seconds of the short cuts that train plda-short and twin")
    short_cuts: str = _option(values.one_of("first", "all"), "the first cut of each piece, or all")
    extra_durations: tuple[float, ...] = _option(
        values.several(values.seconds), "more short training cuts to extract", ()
    )
    max_cuts_per_speaker: int = _option(values.whole(2, 10**6), "10 s training cuts kept for each speaker")
    max_cuts: int = _option(values.whole(100, 10**8), "10 s training cuts kept in all, roughly")
    folds: int = _option(values.whole(2, 10), "speaker folds for cross-fitting and development trials")

    sample_rate: int | None = _option(values.rate, "8000, 16000, or auto: from the audio's bandwidth")
    num_ceps: int = _option(values.whole(8, 40), "cepstra, the log energy among them")
    num_mel_bins: int = _option(values.whole(10, 60), "mel filters")
    low_freq: float = _option(values.real(0, 1000), "Hz")
    high_freq: float = _option(values.real(-1500, 8000), "Hz; zero or less counts down from half the sample rate")
    vad_floor: float = _option(values.real(-200, 0), "dB re full scale, below which no frame is speech")
    vad_hangover: int = _option(values.whole(0, 100), "frames kept each side of speech")

    extractor: str | Path = _option(
        values.name_or_network(values.EXTRACTOR_NAMES), f"{', '.join(values.EXTRACTOR_NAMES)}, or a network's FILE.onnx"
    )
    network_family: str | None = _option(
        values.one_of(*FAMILIES), f"{' or '.join(FAMILIES)}: the front end of a file that does not tell", None
    )
    precision: str = _option(
        values.one_of("auto", "float32"), "auto runs a network in bfloat16 where that leaves its vectors as they are"
    )
    detector: str | Path = _option(
        values.name_or_network(values.DETECTOR_NAMES),
        "how the model tells speech: signal, silero or its FILE.onnx; auto takes Silero's beside a network",
    )
    places: int = _option(values.whole(0, 2000), "simulated places that the model learns from; 0 for none")

    num_gauss: int = _option(values.whole(2, 8192), "UBM components")
    ubm_frames: int = _option(values.whole(1000, 2 * 10**7), "frames sampled to train the UBM")
    ubm_iters: int = _option(values.whole(1, 100), "EM iterations at full size")
    ubm_sample: str = _option(values.one_of("all", "one-per-speaker"), "the utterances that the UBM samples")
    align_ceps: int = _option(
        values.whole(0, 40), "these first cepstra and their deltas choose a frame's components; 0 for all the features"
    )
    min_post: float = _option(values.real(1e-4, 1), "posteriors below this share of a frame's largest are dropped")
    ivector_dim: int = _option(values.whole(2, 1000), "rank of the total-variability matrix")
    ivector_iters: int = _option(values.whole(1, 100), "EM iterations")
    ivector_cuts: int = _option(values.whole(10, 10**8), "10 s cuts sampled to train it")
    ivector_training: str = _option(
        values.one_of("cross-fitted", "published"), "cross-fitted, or published: as the papers do"
    )
    posterior_scale: float = _option(
        values.real(0.01, 1), "how much the cross-fitted extractor trusts a frame, as neighbours are alike"
    )

    systems: tuple[str, ...] = _option(values.several(values.system), "the systems to train and score")
    export: str | None = _option(
        values.system, "the system that model/ holds; see docs/recipe.md for the default", None
    )
    scores: str = _option(
        values.one_of("calibrated", "raw"), "what scores/ holds: calibrated log likelihood ratios, or raw"
    )
    lda_dim: int = _option(values.whole(0, 4096), "dimensions after LDA; 0 for none")
    wccn: bool = _option(values.switch, "within-class covariance normalisation")
    whiten: bool = _option(values.switch, "whitening")
    radial: bool = _option(values.switch, "radial Gaussianisation")
    length_norm: bool = _option(values.switch, "length normalisation")
    plda_dim: int = _option(values.whole(0, 4096), "rank of the speaker subspace; 0 for full")
    plda_training: str = _option(
        values.one_of("shrunk", "published"), "shrunk, with S-norm on i-vectors; or published: as the papers do"
    )
    plda_iters: int = _option(values.whole(1, 1000), "EM iterations")
    without: tuple[str, ...] = _option(
        values.several(values.one_of(*SWITCHES)), f"switch off any of: {' '.join(SWITCHES)}", ()
    )

    folders: Mapping[str, Path]  # where each option was given: relative paths inside its lists start there

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    @property
    def piece_seconds(self) -> float:
        return self.long_duration or float(PIECE_SECONDS[self.plda_training])

    @property
    def content(self) -> str:
        """The table in each data directory that holds what is to be scored."""
        return self.vectors or self.feats or "wav.scp"

    @property
    def input_kind(self) -> str:
        return "vectors" if self.vectors else "features" if self.feats else "audio"

    @property
    def has_network(self) -> bool:
        return self.extractor != values.IVECTOR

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
        without, is_ours = tuple(sorted(set(self.without) & set(TECHNIQUES))), not (self.has_network or self.vectors)
        return Options(
            transforms, self.plda_dim, self.plda_iters, without, note, is_ours, self.plda_training, self.num_gauss
        )


OPTIONS = {option.name: option.metadata for option in fields(Settings) if option.metadata}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
