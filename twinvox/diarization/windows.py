"""Short windows of speech, each as a direction in which voices differ."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from twinvox.arrays import Array
from twinvox.backend.scorer import Scorer
from twinvox.backend.scorers.plda import PldaScorer
from twinvox.backend.scorers.transformed import Transformed
from twinvox.backend.transforms import Transform, length_norm
from twinvox.data.cuts import Span
from twinvox.data.sound import Audio
from twinvox.extractors.interface import SoundExtractor
from twinvox.features.frontend import MIN_SPEECH_FRAMES
from twinvox.features.pauses import bridged, even_runs, runs
from twinvox.groups import group_sums
from twinvox.progress import progress_bar

PAUSE_FRAMES = 20  # no window crosses a longer pause, since that is where speakers mostly change
LONGEST_FRAMES, USUAL_FRAMES = 200, 150
WINDOW_NOISE = 4  # a window's variance about its speaker, against that of the cuts which PLDA was trained on
Space = Callable[[Array], Array]  # embeddings -> unit vectors


@dataclass(frozen=True)
class Windows:
    spans: Array  # (windows, 2), in frames and in order
    directions: Array  # (windows, dimensions)

    def __len__(self) -> int:
        return len(self.spans)

    @property
    def weights(self) -> Array:
        return (self.spans[:, 1] - self.spans[:, 0]) / USUAL_FRAMES

    def means(self, labels: Array) -> Array:
        return group_sums(self.directions * self.weights[:, None], labels) / np.bincount(labels, self.weights)[:, None]


def _pldas_in(scorer: Scorer, transform: Transform | None = None) -> Iterator[tuple[Transform, PldaScorer]]:
    if transform and isinstance(scorer, PldaScorer):
        yield transform, scorer
    for part in scorer.save().parts:
        yield from _pldas_in(part, scorer.transform if isinstance(scorer, Transformed) else transform)


def plda_space(scorer: Scorer) -> Space | None:
    """The axes of its PLDA's shortest branch, each weighted by the share of a window's variance that is the voice's."""
    if not (found := next(_pldas_in(scorer), None)):
        return None
    transform, model = found[0], found[1].model
    between, axes = scipy.linalg.eigh(model.loadings[-1] @ model.loadings[-1].T, model.noises[-1])
    axes *= np.sqrt(np.maximum(between, 0) / (between + WINDOW_NOISE))
    return lambda vectors: length_norm((transform(vectors) - model.means[-1]) @ axes)


def plan_windows(speech: Array) -> list[Span]:
    """They do not overlap. That did as well as a hop of half a window, with little over half the work."""
    stretches = (run for run in runs(bridged(speech, PAUSE_FRAMES)).tolist() if run[1] - run[0] >= MIN_SPEECH_FRAMES)
    return [span for first, stop in stretches for span in even_runs(first, stop, LONGEST_FRAMES)]


def embed_windows(extractor: SoundExtractor, space: Space, audio: Audio) -> Windows:
    assert audio.given_speech is not None
    spans, vectors = plan_windows(audio.given_speech), dict[Span, Array]()
    with progress_bar("telling voices apart", len(spans)) as bar:
        for span, embedding in extractor.embed_all([(audio, {span: span for span in spans})]):
            vectors[span] = embedding.vector
            bar.update()
    spans = sorted(vectors)
    stacked = np.array([vectors[span] for span in spans]).reshape(len(spans), extractor.dimensions)
    return Windows(np.array(spans, int).reshape(-1, 2), space(stacked))
