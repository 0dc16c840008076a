"""The extractors, one file each, by the names that model.json gives them."""

from twinvox.extractors.given import GivenVectors
from twinvox.extractors.interface import Extractor
from twinvox.extractors.ivector import IvectorExtractor
from twinvox.extractors.network import NetworkExtractor

EXTRACTORS: dict[str, type[Extractor]] = {
    kind.kind: kind for kind in (IvectorExtractor, NetworkExtractor, GivenVectors)
}
