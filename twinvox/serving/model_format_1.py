"""Open a model of format 1. That held one system as a flat set of arrays, with digests in place of checksums."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.calibration import Calibration
from twinvox.backend.plda import Plda
from twinvox.backend.reliability import Reliability
from twinvox.backend.scorer import Scorer
from twinvox.backend.scorers.calibrated import Calibrated
from twinvox.backend.scorers.fused import Fused
from twinvox.backend.scorers.normalised import Normalised
from twinvox.backend.scorers.plda import PldaScorer
from twinvox.backend.scorers.pooled import Pooled
from twinvox.backend.scorers.supervector import SupervectorCosine
from twinvox.backend.scorers.transformed import Transformed
from twinvox.backend.transforms import Transform
from twinvox.data.embeddings import Embeddings
from twinvox.errors import DamagedError
from twinvox.evaluation.rates import Rates
from twinvox.extractors.given import GivenVectors
from twinvox.extractors.interface import Archives, Extractor, SavedExtractor
from twinvox.extractors.ivector import IvectorExtractor
from twinvox.io import ark
from twinvox.serving.model import Model
from twinvox.workflow.digests import arrays_digest

SYSTEM = "best"
Arrays = Mapping[str, Array]


def _read_archive(path: Path, size: int) -> Arrays:
    if not path.is_file() or path.stat().st_size != size:
        raise DamagedError(path)
    return ark.read_arrays(path)


def _is_a_mixture(ubm: Arrays) -> bool:
    return bool(np.isclose(ubm["weights"].sum(), 1) and (ubm["variances"] > 0).all())


def _extractor(folder: Path, description: Mapping[str, Any], archives: Archives) -> Extractor:
    """One digest covers its settings and both its files, so the blame can only be shared out by other signs."""
    if description["input"] == "vectors":
        extractor: Extractor = GivenVectors(archives["backend.ark"]["mean"])
        damaged = DamagedError(folder / "model.json")
    elif _is_a_mixture(archives["ubm.ark"]):
        extractor = IvectorExtractor.load(SavedExtractor(description, archives))
        damaged = DamagedError(folder / "extractor.ark", "is damaged, or else ubm.ark or model.json beside it is")
    else:
        raise DamagedError(folder / "ubm.ark")
    if extractor.identity != description["embedding_id"]:
        raise damaged
    return extractor


def _vector_term(arrays: Arrays) -> tuple[Scorer, float]:
    model = Plda(arrays["plda.means"], arrays["plda.loadings"], arrays["plda.noises"])
    scorer = Transformed(Transform(arrays["mean"]), PldaScorer.of_one_branch(model))
    cohort = Embeddings(arrays["cohort"], np.full(len(arrays["cohort"]), np.nan))
    if arrays["snorm"]:
        return Normalised(scorer, cohort), 1.0
    return scorer, 1 / scorer.compare(cohort, cohort).std()


def _supervector_term(arrays: Arrays) -> tuple[Scorer, float]:
    reliability = Reliability(float(arrays["reliability.half_seconds"]), float(arrays["reliability.longest_seconds"]))
    scorer = SupervectorCosine(arrays["nuisance"].astype(np.float32), reliability)
    weight, size = float(arrays["supervector_weight"]), len(arrays["cohort"])
    cohort = Embeddings(arrays["cohort"], np.full(size, np.nan), arrays["projected.vectors"])
    if arrays["snorm"]:
        return Normalised(scorer, cohort), weight
    return scorer, weight / scorer.compare(cohort, cohort)[np.triu_indices(size, 1)].std()


def _scorer(arrays: Arrays) -> Calibrated:
    terms = [_vector_term(arrays), *([_supervector_term(arrays)] if "nuisance" in arrays else [])]
    fused = Fused([scorer for scorer, _ in terms], np.array([weight for _, weight in terms]))
    calibration = Calibration(
        arrays["calibration.weights"],
        arrays["calibration.shortness"],
        float(arrays["calibration.outlier_share"]),
        arrays["calibration.rescaling"],
    )
    return Calibrated(Pooled(fused), calibration)


def load(folder: Path, description: Mapping[str, Any]) -> Model:
    try:
        archives = {name: _read_archive(folder / name, size) for name, size in description["files"].items()}
        backend = archives["backend.ark"]
        if arrays_digest(backend.values()) != description["backend_id"]:
            raise DamagedError(folder / "backend.ark")
        extractor = _extractor(folder, description, archives)
        return Model(
            folder,
            SYSTEM,
            extractor,
            description["embedding_id"],
            backend["mean"],
            _scorer(backend),
            Rates.load(backend),
        )
    except (KeyError, TypeError, AttributeError):  # a name has changed, and no digest covers names
        raise DamagedError(
            folder / "model.json", "does not fit the archives beside it, so one of them is damaged"
        ) from None
