"""Embeddings from the network that --extractor names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from twinvox.arrays import Array
from twinvox.data.amount import Amount
from twinvox.data.findings import Findings, check_audio
from twinvox.data.sides import Side, cap_sides_evenly
from twinvox.data.survey import Directories, Survey, narrowest_band
from twinvox.errors import Faults
from twinvox.extractors.interface import Extractor, SavedExtractor
from twinvox.extractors.network import FILE, NetworkExtractor
from twinvox.features.bandwidth import NARROW_RATE
from twinvox.recipe import sizes
from twinvox.recipe.extraction.audio import AudioTraining
from twinvox.recipe.extraction.one_pass import Listener, OnePass
from twinvox.recipe.settings import IVECTOR_OPTIONS
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.files import read_json

NETWORK, PRECISION, PROMPTS = "extractor/network", "extractor/precision", "vad/prompts"  # outputs


class PretrainedNetwork(AudioTraining, OnePass):
    steps = ("fetch_network", "find_prompts", "check_precision", "embed_audio")
    name = NetworkExtractor.kind
    unused_options = IVECTOR_OPTIONS
    lesson_seconds = 4

    @property
    def cut_folder(self) -> str:
        return self.folder

    @property
    def data_settings(self) -> dict[str, object]:
        return super().data_settings | {"extractor": self.name}

    def inspect(self, survey: Survey, directories: Directories, faults: Faults) -> Findings:
        """Any band will do. Where there are calls to judge, training hears only their band too."""
        findings = check_audio(survey, directories, NARROW_RATE, faults)
        faults.raise_any()
        return replace(findings, rate=self.asked_rate or narrowest_band(survey, findings.usable))

    def check_sizes(self, amounts: Mapping[str, Amount], rate: int) -> list[str]:
        hours = sum(amount.seconds for amount in amounts.values()) / 3600
        needs = sizes.needs_of_network(amounts, self.settings)
        return [f"{hours:.1f} h to embed at {rate} Hz", sizes.check_resources(self.exp, needs, self.settings)]

    def limit(self, sides: Sequence[Side], seconds_of: Callable[[Side], float]) -> Sequence[Side]:
        return cap_sides_evenly(sides, self.settings.max_cuts_per_speaker, self.settings.max_cuts)

    @property
    def prompts(self) -> list[int]:
        if not self.settings.has_training:
            return []
        self.exp.require(PROMPTS)
        return read_json(self.exp / PROMPTS / "prompts.json")["fingerprints"]

    def shared_audio(self) -> str | None:
        found = read_json(self.exp / PROMPTS / "prompts.json")
        return f"{found['seconds']:.0f} s in {found['sides']} sampled sides" if found["sides"] else None

    @property
    def precision(self) -> str | None:
        return read_json(self.exp / PRECISION / "precision.json")["chosen"]

    def extractor_settings(self, precision: str | None) -> dict[str, Any]:
        """As `NetworkExtractor.load` takes them."""
        description = read_json(self.exp / NETWORK / "network.json")
        return {"network": description, "frontend": self.finished_front_end.settings, "precision": precision}

    def listener(self, group: str) -> Listener:
        """It depends on the precision and the prompts that were found, and not on the audio that they were found in."""
        self.exp.require(PRECISION)
        settings = self.extractor_settings(self.precision)
        return Listener({"network": settings}, [NETWORK], settings)

    def held_out_listener(self) -> Listener:
        return self.listener("train")

    def extractor(self, centre: Array) -> Extractor:
        return load_network_extractor(self.exp, self.extractor_settings(self.precision))


def load_network_extractor(exp: Experiment, settings: Mapping[str, Any]) -> NetworkExtractor:
    """With the experiment's copy of the network."""
    return NetworkExtractor.load(SavedExtractor(settings, files={FILE: (exp / NETWORK / FILE).read_bytes()}))
