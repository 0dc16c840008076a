"""Where a run's embeddings come from. Each class is one answer, with all that the steps need to know of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from twinvox.arrays import Array
from twinvox.data.amount import Amount
from twinvox.data.cuts import TILE_SECONDS, Cut
from twinvox.data.sides import Side, cap_sides
from twinvox.data.speech import ready_cepstra
from twinvox.data.survey import Findings, Survey, check_audio
from twinvox.data.uses import Use, uses_of_cuts, uses_of_vectors
from twinvox.errors import Faults, InputError
from twinvox.extractors.given import GivenVectors
from twinvox.extractors.interface import Extractor, SoundExtractor
from twinvox.extractors.ivector import IvectorExtractor
from twinvox.features.bandwidth import WIDE_RATE
from twinvox.features.frontend import FrontEnd
from twinvox.features.mfcc import Mfcc
from twinvox.features.vad import VqVad
from twinvox.io import ark
from twinvox.io.datadir import Utterance
from twinvox.recipe import sizes
from twinvox.recipe.cut_tables import read_cuts
from twinvox.recipe.data_folder import read_sides, read_stretches
from twinvox.recipe.given_model import GivenModel
from twinvox.recipe.settings import Settings
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.files import read_json

Directories = Mapping[str, list[Utterance]]
MFCC_SETTINGS = ("num_ceps", "num_mel_bins", "low_freq", "high_freq")


class Extraction(ABC):
    steps: ClassVar[tuple[str, ...]]

    def __init__(self, settings: Settings, exp: Experiment) -> None:
        self.settings, self.exp = settings, exp

    @property
    @abstractmethod
    def name(self) -> str:
        """The extractor's."""

    @property
    def folder(self) -> str:
        """Of the embeddings. Each group's are the output `folder/GROUP`."""
        return f"ivectors/{self.name}"

    # Stage 0.

    @property
    def asked_rate(self) -> int | None:
        return self.settings.sample_rate

    def inspect(self, survey: Survey, directories: Directories, faults: Faults) -> Findings:
        if self.settings.input_kind == "audio":
            return check_audio(survey, directories, self.asked_rate, faults)
        return Findings(WIDE_RATE, dict(directories), [], [])

    def front_end_files(self, findings: Findings) -> dict[str, object]:
        """JSON files for data/, which settle what the options left to the data."""
        return {}

    def check_sizes(self, amounts: Mapping[str, Amount], rate: int) -> list[str]:
        """Refuses a run that is too small or too large. Returns facts worth a line."""
        return []

    # Stage 10.

    @property
    def caveats(self) -> list[str]:
        return []

    def cuts(self, group: str) -> Iterator[Cut]:
        """All that were planned, whether or not they held speech."""
        return iter(())


class TrainingExtraction(Extraction):
    """One that has training lists to embed, and leaves an extractor for the model."""

    @abstractmethod
    def limit(self, sides: Sequence[Side]) -> Sequence[Side]: ...

    @abstractmethod
    def count_vectors(self, side: Side, seconds: float) -> int:
        """About how many tiles the side will give."""

    @abstractmethod
    def uses(self, short_duration: float) -> Iterator[Use]: ...

    @property
    def training_inputs(self) -> list[str]:
        return [f"{self.folder}/train", "data/train/sides.jsonl"]

    @abstractmethod
    def extractor(self, centre: Array) -> Extractor:
        """`centre` is the mean of the training vectors."""


class TrainedIvectors(TrainingExtraction):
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

    def front_end_files(self, findings: Findings) -> dict[str, object]:
        mfcc = {"sample_rate": findings.rate, **self.settings.pick(*MFCC_SETTINGS)}
        if self.settings.feats:
            example = next(utterance for own in findings.usable.values() for utterance in own)
            mfcc |= dict.fromkeys(("num_ceps", "num_mel_bins"), ready_cepstra(example).shape[1])
        elif self.settings.high_freq > findings.rate / 2:
            raise InputError(
                f"--high-freq is above {findings.rate // 2} Hz, half the sample rate. Lower it, or make it negative."
            )
        return {"mfcc.json": mfcc}

    def check_sizes(self, amounts: Mapping[str, Amount], rate: int) -> list[str]:
        train, facts = amounts["train"], []
        if self.settings.input_kind == "audio":  # the length of ready features is not known yet
            sizes.check_enough_speech(train.speech_frames, train.cuts, self.settings)
            facts.append(f"{train.seconds / 3600:.1f} h at {rate} Hz")
        needs = sizes.needs_of_training(train, amounts["enroll"], amounts["test"], self.settings)
        return [*facts, sizes.check_resources(self.exp, needs, self.settings)]

    def limit(self, sides: Sequence[Side]) -> Sequence[Side]:
        return cap_sides(sides, self.settings.max_cuts_per_speaker, self.settings.max_cuts)

    def count_vectors(self, side: Side, seconds: float) -> int:
        return max(1, round(seconds / TILE_SECONDS))

    def cuts(self, group: str) -> Iterator[Cut]:
        return read_cuts(self.exp, f"mfcc/{group}")

    def uses(self, short_duration: float) -> Iterator[Use]:
        return uses_of_cuts(self.cuts("train"), read_sides(self.exp), short_duration)

    @property
    def caveats(self) -> list[str]:
        if self.settings.ivector_training == "cross-fitted" and "cross-fitting" not in self.settings.without:
            return []
        return ["The extractor has seen the held-out speakers, so the calibration and all figures from them flatter."]

    @property
    def front_end(self) -> FrontEnd:
        mfcc = Mfcc(**read_json(self.exp / "data/mfcc.json"))
        return FrontEnd(mfcc, VqVad(self.settings.vad_floor, self.settings.vad_hangover))

    @property
    def total_variability(self) -> str:
        """The output that holds it."""
        return f"extractor/{self.settings.ivector_training}"

    @property
    def extractor_settings(self) -> dict[str, object]:
        """As `IvectorExtractor.load` takes them."""
        return {
            "input": self.settings.input_kind,
            "frontend": self.front_end.settings,
            "min_post": self.settings.min_post,
            "rounding": True,
        }

    def extractor(self, centre: Array) -> Extractor:
        return load_ivector_extractor(self.exp, self.extractor_settings, f"{self.total_variability}/final.ark")


def load_ivector_extractor(exp: Experiment, settings: Mapping[str, object], archive: str) -> IvectorExtractor:
    """With the experiment's UBM."""
    archives = {"ubm.ark": ark.read_arrays(exp / "ubm/final.ark"), "extractor.ark": ark.read_arrays(exp / archive)}
    return IvectorExtractor.load(settings, archives)


class ReadyVectors(TrainingExtraction):
    steps = ("import_vectors",)
    name = GivenVectors.kind

    @property
    def dimensions(self) -> int | None:
        """None leaves it to the first vector."""
        return None

    def limit(self, sides: Sequence[Side]) -> Sequence[Side]:
        return sides

    def count_vectors(self, side: Side, seconds: float) -> int:
        return len(side.utterances)

    def uses(self, short_duration: float) -> Iterator[Use]:
        return uses_of_vectors(list(read_stretches(self.exp, "train")), read_sides(self.exp), short_duration)

    @property
    def training_inputs(self) -> list[str]:
        return [*super().training_inputs, "data/train/audio.jsonl"]

    def extractor(self, centre: Array) -> Extractor:
        return GivenVectors(centre)


class ModelsVectors(ReadyVectors):
    def __init__(self, settings: Settings, exp: Experiment, given: GivenModel) -> None:
        super().__init__(settings, exp)
        self._given = given

    @property
    def dimensions(self) -> int:
        return self._given.model.extractor.dimensions


class ModelsExtractor(Extraction):
    steps = ("embed_audio",)

    def __init__(self, settings: Settings, exp: Experiment, given: GivenModel) -> None:
        super().__init__(settings, exp)
        self.given = given

    @property
    def extractor(self) -> SoundExtractor:
        assert isinstance(self.given.model.extractor, SoundExtractor)
        return self.given.model.extractor

    @property
    def name(self) -> str:
        return self.extractor.kind

    @property
    def asked_rate(self) -> int:
        return self.extractor.sample_rate

    def check_sizes(self, amounts: Mapping[str, Amount], rate: int) -> list[str]:
        needs = sizes.needs_of_embedding(amounts["enroll"], amounts["test"], self.settings)
        return [sizes.check_resources(self.exp, needs, self.settings)]

    def cuts(self, group: str) -> Iterator[Cut]:
        return read_cuts(self.exp, f"{self.folder}/{group}")
