"""What the sources share that cut the training audio themselves."""

from abc import abstractmethod
from collections.abc import Iterator

from twinvox.data.cuts import TILE_SECONDS, Cut
from twinvox.data.sides import Side
from twinvox.data.speech import ready_cepstra
from twinvox.data.survey import Findings
from twinvox.data.uses import Use, uses_of_cuts
from twinvox.errors import InputError
from twinvox.features.frontend import FrontEnd
from twinvox.features.mfcc import Mfcc
from twinvox.features.vad import VqVad
from twinvox.recipe.cut_tables import read_cuts
from twinvox.recipe.data_folder import read_sides
from twinvox.recipe.extraction.interface import TrainingExtraction
from twinvox.workflow.files import read_json

MFCC_SETTINGS = ("num_ceps", "num_mel_bins", "low_freq", "high_freq")


class AudioTraining(TrainingExtraction):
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

    def count_vectors(self, side: Side, seconds: float) -> int:
        return max(1, round(seconds / TILE_SECONDS))

    def cuts(self, group: str) -> Iterator[Cut]:
        return read_cuts(self.exp, f"{self.cut_folder}/{group}")

    def uses(self, short_duration: float) -> Iterator[Use]:
        return uses_of_cuts(self.cuts("train"), read_sides(self.exp), short_duration)
