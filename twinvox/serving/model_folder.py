"""model/: a description in JSON, and parameters in Kaldi archives. It names no path, so it can be moved."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from twinvox.backend.caution import Caution
from twinvox.backend.packing import pack, unpack
from twinvox.backend.scorers.calibrated import Calibrated
from twinvox.errors import DamagedError, InputError
from twinvox.evaluation.rates import Rates
from twinvox.extractors import EXTRACTORS
from twinvox.extractors.interface import SavedExtractor
from twinvox.io import ark
from twinvox.serving import detector as detectors
from twinvox.serving import model_format_1
from twinvox.serving.model import Model
from twinvox.workflow.digests import digest_of, file_digest
from twinvox.workflow.files import read_json, write_json

FORMAT_VERSION = 2
DESCRIPTION, BACKEND = "model.json", "backend.ark"


def save(model: Model) -> None:
    """Into its folder, which exists."""
    saved, (layout, parameters) = model.extractor.save(), pack(model.scorer)
    parameters |= model.rates.save() | {"centre": model.centre} | (model.caution.save() if model.caution else {})
    archives = {**saved.archives, BACKEND: parameters}
    files = {**saved.files, **({detectors.FILE: model.detector.onnx} if model.detector.onnx else {})}
    for name, arrays in archives.items():
        ark.write_arrays(model.folder / name, arrays)
    for name, content in files.items():
        (model.folder / name).write_bytes(content)
    description = {
        "format_version": FORMAT_VERSION,
        "system": model.system,
        "extractor": {"kind": model.extractor.kind, **saved.settings},
        "embedding_id": model.embedding_id,
        "scorer": layout,
        "files": {name: file_digest(model.folder / name) for name in (*archives, *files)},
    }
    write_json(model.folder / DESCRIPTION, description | {"checksum": digest_of(description)})


def _read_description(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path.parent} has no {path.name}. Give the model/ folder that a run leaves in its --exp.")
    try:
        description = read_json(path)
        if description["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path.parent} is in format {description['format_version']}, newer than this twinvox. Upgrade."
            )
    except (ValueError, KeyError, TypeError):
        raise DamagedError(path) from None
    return description


def _check(folder: Path, description: dict[str, Any]) -> None:
    if description.get("checksum") != digest_of({key: own for key, own in description.items() if key != "checksum"}):
        raise DamagedError(folder / DESCRIPTION)
    for name, checksum in description["files"].items():
        if not (folder / name).is_file() or file_digest(folder / name) != checksum:
            raise DamagedError(folder / name)


def load(folder: str | os.PathLike[str], detector: detectors.Choice | None = None) -> Model:
    """Every file is checked against its checksum first. `detector` takes the place of the model's own."""
    model = _load(Path(folder))
    return replace(model, detector=detectors.choose_detector(detector)) if detector else model


def _load(folder: Path) -> Model:
    description = _read_description(folder / DESCRIPTION)
    if description["format_version"] == 1:
        return model_format_1.load(folder, description)
    _check(folder, description)
    settings = description["extractor"]
    if settings["kind"] not in EXTRACTORS:
        raise InputError(f"{folder} needs the extractor '{settings['kind']}', which this twinvox lacks. Upgrade.")
    archives = {name: ark.read_arrays(folder / name) for name in description["files"] if name.endswith(".ark")}
    files = {name: (folder / name).read_bytes() for name in description["files"] if name not in archives}
    extractor, backend = EXTRACTORS[settings["kind"]].load(SavedExtractor(settings, archives, files)), archives[BACKEND]
    scorer = unpack(description["scorer"], backend, folder)
    assert isinstance(scorer, Calibrated)
    system, embedding_id = description["system"], description["embedding_id"]
    rates, caution = Rates.load(backend), Caution.load(backend)
    detector = detectors.by_silero(files[detectors.FILE]) if detectors.FILE in files else detectors.BY_SIGNAL
    return Model(folder, system, extractor, embedding_id, backend["centre"], scorer, rates, caution, detector)


def fingerprint(folder: Path) -> str:
    """Differs between any two models, since a description holds the checksums of all else."""
    return file_digest(folder / DESCRIPTION)


def extractor_kind(folder: Path) -> str | None:
    """Without loading the model. None for format 1, which did not name it."""
    return _read_description(folder / DESCRIPTION).get("extractor", {}).get("kind")


def embedding_id(folder: Path) -> str | None:
    """None if the model is damaged."""
    try:
        return load(folder).embedding_id
    except InputError:
        return None
