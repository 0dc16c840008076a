"""What the sources share that cut the training audio themselves."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from twinvox.data.cuts import TILE_SECONDS, Cut
from twinvox.data.findings import Findings
from twinvox.data.sides import Side
from twinvox.data.speech import ready_cepstra
from twinvox.data.uses import Use, uses_of_cuts
from twinvox.errors import InputError
from twinvox.features.frontend import FrontEnd
from twinvox.features.mfcc import Mfcc
from twinvox.features.vad import VqVad
from twinvox.recipe.cut_tables import read_cuts
from twinvox.recipe.data_folder import read_sides
from twinvox.recipe.extraction.interface import TrainingExtraction
from twinvox.recipe.extraction.one_pass import Listener
from twinvox.recipe.values import AUTO
from twinvox.serving.detector import SIGNAL
from twinvox.workflow.files import read_json

MFCC_SETTINGS = ("num_ceps", "num_mel_bins", "low_freq", "high_freq")


class AudioTraining(TrainingExtraction):
    lesson_seconds: ClassVar[float]  # of a voice in a simulated place: enough for its embedding to show the place

    @property
    def optional_steps(self) -> dict[str, bool]:
        has_a_model = self.settings.has_training and self.settings.input_kind == "audio"
        return {
            "fetch_detector": has_a_model and self.takes_silero,
            "simulate_places": has_a_model and self.settings.places > 0,
        }

    @property
    def takes_silero(self) -> bool:
        choice = self.settings.detector
        return self.settings.has_network if choice == AUTO else choice != SIGNAL

    @property
    def runs_a_network(self) -> bool:
        return self.settings.has_network or self.optional_steps["fetch_detector"]

    @abstractmethod
    def held_out_listener(self) -> Listener:
        """The extractor that has not been trained on the held-out fold."""

    @property
    @abstractmethod
    def prompts(self) -> list[int]:
        """The fingerprints that stage 2 has found in many training calls."""

    @property
    @abstractmethod
    def cut_folder(self) -> str:
        """Whose outputs list each group's cuts, and the training utterances that could not be decoded."""

    @abstractmethod
    def shared_audio(self) -> str | None:
        """How much was left out of training as a prompt or hold music, if any."""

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

    @property
    def front_end(self) -> FrontEnd:
        mfcc = Mfcc(**read_json(self.exp / "data/mfcc.json"))
        return FrontEnd(mfcc, VqVad(self.settings.vad_floor, self.settings.vad_hangover))

    @property
    def finished_front_end(self) -> FrontEnd:
        return replace(self.front_end, prompts=tuple(self.prompts))

    def count_vectors(self, side: Side, seconds: float) -> int:
        return max(1, round(seconds / TILE_SECONDS))

    def cuts(self, group: str) -> Iterator[Cut]:
        return read_cuts(self.exp, f"{self.cut_folder}/{group}")

    def uses(self, short_duration: float) -> Iterator[Use]:
        return uses_of_cuts(self.cuts("train"), read_sides(self.exp), short_duration)
