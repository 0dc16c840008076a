"""What a system declares, and how any system is trained and calibrated."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from twinvox.arrays import Array
from twinvox.backend.calibration import Calibration
from twinvox.backend.development import Development
from twinvox.backend.impostors import ImpostorScale
from twinvox.backend.options import Options
from twinvox.backend.samples import long_and_short
from twinvox.backend.scorer import Fit, Scorer
from twinvox.backend.scorers.calibrated import Calibrated
from twinvox.backend.scorers.transformed import Transformed
from twinvox.backend.transforms import Transform, fit_transforms
from twinvox.data.training import Training
from twinvox.errors import UnsupportedError
from twinvox.systems.labelling import by_linked_labels


@dataclass(frozen=True)
class Choice:
    name: str  # in words, for the user
    fit: Fit


@dataclass(frozen=True)
class Tuned:
    """A scorer that has choices to make on the development trials before it can be fitted."""

    tune: Callable[[Development, Options], Choice]


@dataclass(frozen=True)
class System:
    scorer: Fit | Tuned
    labelling: Callable[[Training], Training] = by_linked_labels
    transformed: bool = False  # whether LDA, WCCN and the rest come first
    settings: tuple[str, ...] = ("plda_dim", "plda_iters", "without")  # the options whose change redoes it
    version: int = 1  # raise it when the scorer's results change
    needs_training: bool = True
    preferred: bool = False  # model/ holds it unless --export names another
    choice: str | None = None  # what tuning has made of it

    @property
    def is_tuned(self) -> bool:
        return isinstance(self.scorer, Tuned)

    def tuned(self, development: Development, options: Options) -> "System":
        """The same system, with its choices made."""
        if not isinstance(self.scorer, Tuned):
            return self
        choice = self.scorer.tune(development, options)
        return replace(self, scorer=choice.fit, choice=choice.name)

    def view(self, training: Training) -> Training:
        """The training set under this system's labels."""
        if self.needs_training and not len(training):
            raise UnsupportedError("it needs --train or --local-train")
        return self.labelling(training)

    def fit_transform(self, training: Training, options: Options) -> Transform:
        """Always on the long vectors: in the twin paper only PLDA's training vectors change from system to system."""
        long = self._sample(training, options).long
        return fit_transforms(long.vectors, long.speakers, options.transforms, options.note, options.is_shrunk)

    def _sample(self, training: Training, options: Options) -> Training:
        view = self.view(training)
        return long_and_short(view) if options.is_shrunk else view

    def fit(self, training: Training, options: Options, transform: Transform | None = None) -> Scorer:
        """Not calibrated. `transform` is `fit_transform`'s result, if that is at hand."""
        assert not isinstance(self.scorer, Tuned), "call tuned() first"
        if not self.transformed:
            return self.scorer(self.view(training), options)
        view, transform = self._sample(training, options), transform or self.fit_transform(training, options)
        return Transformed(transform, self.scorer(view.with_vectors(transform(view.vectors)), options))

    def held_out_scores(self, development: Development, options: Options, final: Scorer) -> Array:
        """On the scale of `final`, its scorer from all the speakers. PLDA's scale moves far with their number."""
        try:
            standardised = development.scores(self.fit, options)
        except UnsupportedError as error:
            raise UnsupportedError(f"without one fold of the speakers, {error}") from None
        return ImpostorScale.of(final, development.training).restore(standardised)


def fit_calibration(held_out_scores: Array, development: Development, options: Options) -> Calibration:
    by_duration, fair_impostors = "durations" not in options.without, not options.extractor_is_ours
    return development.trials.calibration(held_out_scores, by_duration, fair_impostors)


def calibrate(scorer: Scorer, held_out_scores: Array, development: Development, options: Options) -> Calibrated:
    return Calibrated(scorer, fit_calibration(held_out_scores, development, options))
