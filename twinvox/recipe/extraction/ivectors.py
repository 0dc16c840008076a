"""I-vectors from an extractor that the run trains."""

from collections.abc import Callable, Mapping, Sequence

from twinvox.arrays import Array
from twinvox.data.amount import Amount
from twinvox.data.cuts import TILES
from twinvox.data.folds import HELD_OUT_FOLD
from twinvox.data.sides import Side, cap_sides
from twinvox.extractors.interface import Extractor, SavedExtractor
from twinvox.extractors.ivector import FEATURE_LEVELS, IvectorExtractor
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.io import ark
from twinvox.io.shards import read_text_table
from twinvox.ivector.supervector import useful_width
from twinvox.recipe import sizes
from twinvox.recipe.extraction.audio import AudioTraining
from twinvox.recipe.extraction.one_pass import Listener
from twinvox.recipe.settings import NETWORK_OPTIONS
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.files import read_json

PROMPTS_FILE = "prompts.json"


class TrainedIvectors(AudioTraining):
    steps = (
        "compute_mfcc",
        "compute_vad",
        "warp_features",
        "train_ubm",
        "align",
        "train_extractor",
        "extract_ivectors",
    )
    name = IvectorExtractor.kind
    cut_folder = "mfcc"
    unused_options = NETWORK_OPTIONS
    lesson_seconds = 10

    def check_sizes(self, amounts: Mapping[str, Amount], rate: int) -> list[str]:
        train, facts = amounts["train"], []
        if self.settings.input_kind == "audio":  # the length of ready features is not known yet
            sizes.check_enough_speech(train.speech_frames, train.cuts, self.settings)
            facts.append(f"{train.seconds / 3600:.1f} h at {rate} Hz")
        needs = sizes.needs_of_training(train, amounts["enroll"], amounts["test"], self.settings)
        return [*facts, sizes.check_resources(self.exp, needs, self.settings)]

    def limit(self, sides: Sequence[Side], seconds_of: Callable[[Side], float]) -> Sequence[Side]:
        return cap_sides(sides, self.settings.max_cuts_per_speaker, self.settings.max_cuts, seconds_of)

    @property
    def prompts(self) -> list[int]:
        return read_json(self.exp / "vad" / PROMPTS_FILE)

    def shared_audio(self) -> str | None:
        repeated = read_text_table(self.exp / f"vad/{TILES}/repeated_frames")
        seconds = sum(map(int, repeated.values())) / FRAMES_PER_SECOND
        return f"{seconds:.0f} s in {len(repeated)} cuts" if repeated else None

    @property
    def caveats(self) -> list[str]:
        if self.settings.ivector_training == "cross-fitted" and "cross-fitting" not in self.settings.without:
            return []
        return ["The extractor has seen the held-out speakers, so the calibration and all figures from them flatter."]

    @property
    def total_variability(self) -> str:
        """The output that holds it."""
        return f"extractor/{self.settings.ivector_training}"

    @property
    def final_archive(self) -> str:
        return f"{self.total_variability}/final.ark"

    @property
    def extractor_settings(self) -> dict[str, object]:
        """As `IvectorExtractor.load` takes them."""
        return {
            "input": self.settings.input_kind,
            "frontend": self.finished_front_end.settings,
            "min_post": self.settings.min_post,
            "rounding": True,
            "feature_bytes": FEATURE_LEVELS.width,
            "centred_supervectors": True,
            "supervector_width": useful_width(self.finished_front_end.mfcc.num_ceps),
        }

    def archive_without(self, fold: int) -> str:
        """Of the extractor that has not seen this fold, if the run has one; else of the final one."""
        unseen = f"{self.total_variability}/fold{fold}.ark"
        return unseen if unseen in self.exp.record(self.total_variability)["files"] else self.final_archive

    def held_out_listener(self) -> Listener:
        self.exp.require(self.total_variability)
        source = {"ivector": self.extractor_settings, "archive": self.archive_without(HELD_OUT_FOLD)}
        return Listener(source, [self.total_variability], {})

    def extractor(self, centre: Array) -> Extractor:
        return load_ivector_extractor(self.exp, self.extractor_settings, self.final_archive)


def load_ivector_extractor(exp: Experiment, settings: Mapping[str, object], archive: str) -> IvectorExtractor:
    """With the experiment's UBM."""
    archives = {"ubm.ark": ark.read_arrays(exp / "ubm/final.ark"), "extractor.ark": ark.read_arrays(exp / archive)}
    return IvectorExtractor.load(SavedExtractor(settings, archives))
