"""How a job finds the extractor that its step has named."""

import functools
import json
from collections.abc import Mapping
from pathlib import Path

from twinvox.extractors.interface import SoundExtractor
from twinvox.recipe.extraction.ivectors import load_ivector_extractor
from twinvox.recipe.extraction.network import load_network_extractor
from twinvox.serving import model_folder
from twinvox.workflow.experiment import Experiment


@functools.lru_cache(maxsize=1)  # a job does several shards
def _load(exp: Path, source_json: str) -> SoundExtractor:
    source = json.loads(source_json)
    if "model" in source:
        extractor = model_folder.load(source["model"]).extractor
        assert isinstance(extractor, SoundExtractor)
        return extractor.for_jobs()
    if "network" in source:
        return load_network_extractor(Experiment(exp), source["network"]).for_jobs()
    return load_ivector_extractor(Experiment(exp), source["ivector"], source["archive"]).for_jobs()


def load_extractor(exp: Experiment, source: Mapping[str, object]) -> SoundExtractor:
    """`source` is a Listener's."""
    return _load(exp.folder, json.dumps(source))
