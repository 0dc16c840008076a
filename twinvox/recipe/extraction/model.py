"""Embeddings from the extractor of --model."""

from collections.abc import Iterator, Mapping

from twinvox.data.amount import Amount
from twinvox.data.cuts import Cut
from twinvox.extractors.interface import SoundExtractor
from twinvox.extractors.ivector import IvectorExtractor
from twinvox.extractors.network import NetworkExtractor
from twinvox.recipe import sizes
from twinvox.recipe.cut_tables import read_cuts
from twinvox.recipe.extraction.one_pass import Listener, OnePass
from twinvox.recipe.given_model import GivenModel
from twinvox.recipe.settings import Settings
from twinvox.serving import model_folder
from twinvox.workflow.experiment import Experiment


class ModelsExtractor(OnePass):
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
    def runs_a_network(self) -> bool:
        return model_folder.extractor_kind(self.given.folder) == NetworkExtractor.kind

    @property
    def asked_rate(self) -> int:
        return self.extractor.least_rate

    def check_sizes(self, amounts: Mapping[str, Amount], rate: int) -> list[str]:
        if isinstance(extractor := self.extractor, IvectorExtractor):
            size = sizes.IvectorSize(len(extractor.ubm.weights), len(extractor.loadings), extractor.dimensions)
            needs = sizes.needs_of_embedding(amounts["enroll"], amounts["test"], size, self.settings)
        else:
            needs = sizes.needs_of_network(amounts, self.settings)
        return [sizes.check_resources(self.exp, needs, self.settings)]

    def cuts(self, group: str) -> Iterator[Cut]:
        return read_cuts(self.exp, f"{self.folder}/{group}")

    def listener(self, group: str) -> Listener:
        model = self.given.model
        made_with = {"extractor": model.embedding_id, "saved": self.extractor.save().settings}
        return Listener({"model": model.folder}, [], made_with, model.scorer.reads_supervectors)
