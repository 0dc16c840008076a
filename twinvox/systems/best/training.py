"""How `best` is trained. Every choice is made on development trials, whose speakers the back end has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twinvox.arrays import Array
from twinvox.backend import development, linking, suspects
from twinvox.backend.calibration import Calibration
from twinvox.backend.development import Fold
from twinvox.backend.nuisance import Projected, nuisance_mixtures
from twinvox.backend.reliability import UNLIMITED, Reliability
from twinvox.backend.shrinkage import Scatter
from twinvox.backend.transforms import length_norm
from twinvox.data.embeddings import UNLABELLED, Embeddings, Training
from twinvox.errors import UnsupportedError
from twinvox.evaluation.metrics import Roc
from twinvox.evaluation.rates import duration_cells, measure_rates
from twinvox.groups import number, rank_in_group
from twinvox.systems import Options, Parameters
from twinvox.systems.best.scoring import SupervectorScorer, VectorScorer, stored

SHRINKAGES = ((0.5, 0.9), (1.0, 1.0), (0.3, 0.6), (0.1, 0.3), (0.02, 0.05))  # within, between; the first is the prior
NO_SHRINKAGE = (1e-4, 1e-4)
LOCAL_WEIGHTS = (1.0, 0.25, 4.0)  # of a locally labelled vector against a globally labelled one
MIN_GAIN = 0.02  # a later candidate must lower the development minCllr by this share
COHORT_SIZE, REFERENCE_VECTORS, SCATTER_VECTORS = 500, 1000, 100_000
SUPERVECTOR_WEIGHT = 2.0  # against PLDA's 1
RELIABILITY_PAIRS = 1000
MIN_SPEAKERS = 6
ALL_FOLDS = -1


@dataclass(frozen=True)
class Choice:
    shrinkage: tuple[float, float]
    local_weight: float = 1.0


class Trainer:
    """Trains the two scorers on all folds but one."""

    def __init__(self, training: Training, options: Options) -> None:
        self.embeddings, self.labels, self.without = training.embeddings, training.labels, options.without
        labels, vectors, self.speakers = training.labels, training.embeddings.vectors, number(training.classes)
        rows = np.flatnonzero(labels.kind == "tile" if "tile" in labels.kind else labels.kind != "")
        self.mean = vectors[rows].mean(axis=0, dtype=float)
        sides, agreement = suspects.consistency(
            length_norm(vectors[rows] - self.mean), self.speakers[rows], labels.side[rows], labels.first[rows]
        )
        worst = np.argsort(agreement)[: np.sum(agreement < suspects.SUSPECT_BELOW)]
        self.suspects = np.column_stack([sides[worst], agreement[worst]])
        self.persons = (
            self._link(rows) if UNLABELLED in labels.speaker and "linking" not in self.without else self.speakers
        )
        # A customer who is linked to an agent is that agent, in a call whose channels were swapped.
        self.agent = np.isin(self.persons, self.persons[labels.agent])
        rows = rows[~np.isin(labels.side[rows], sides[worst[: len(sides) // 10]])]
        self.rows = rows[np.argsort(self.persons[rows] * 2654435761 % 2**32, kind="stable")][:SCATTER_VECTORS]
        long = np.flatnonzero((labels.kind == "long") & labels.reference & ~self.agent)
        self.reference = long[np.argsort(rank_in_group(labels.side[long]) // 2, kind="stable")][:REFERENCE_VECTORS]
        self._scatters: dict[tuple[int, float], Scatter] = {}

    def _link(self, rows: Array) -> Array:
        vectors, labels = length_norm(self.embeddings.vectors[rows] - self.mean), self.labels
        linked = linking.link(
            vectors, self.speakers[rows], labels.conversation[rows], labels.speaker[rows] != UNLABELLED
        )
        person_of = np.arange(self.speakers.max() + 1) + linked.max() + 1
        person_of[self.speakers[rows]] = linked
        return number(person_of)[self.speakers]

    def _outside(self, rows: Array, fold: int) -> Array:
        """Without the fold's speakers, under whatever label they recur."""
        return rows[~np.isin(self.persons[rows], self.persons[(self.labels.fold == fold) & self.labels.development])]

    def _cohort(self, fold: int) -> Array:
        rows = self._outside(self.reference, fold)
        return rows[np.argsort(rank_in_group(self.persons[rows]), kind="stable")][:COHORT_SIZE]

    def can_hold_out(self, fold: int) -> bool:
        return len(set(self.persons[self._cohort(fold)])) > 1

    def vector_scorer(self, fold: int, choice: Choice) -> Parameters:
        if (key := (fold, choice.local_weight)) not in self._scatters:
            rows = self._outside(self.rows, fold)
            weights = np.where(self.labels.speaker[rows] == UNLABELLED, choice.local_weight, 1.0)
            self._scatters[key] = Scatter.of(
                length_norm(self.embeddings.vectors[rows] - self.mean), self.persons[rows], weights
            )
        return stored(self._scatters[key].plda(*choice.shrinkage)) | {
            "mean": self.mean,
            "cohort": self.embeddings.vectors[self._cohort(fold)],
            "snorm": np.array(float("snorm" not in self.without)),
        }

    @cached_property
    def _reference_supervectors(self) -> tuple[Array, Array]:
        assert self.embeddings.supervectors is not None
        vectors = np.asarray(self.embeddings.supervectors[self.reference], np.float32)
        return vectors, vectors @ vectors.T

    def supervector_scorer(self, fold: int, reliability: Reliability = UNLIMITED) -> Parameters:
        vectors, gram = self._reference_supervectors
        kept = np.isin(self.reference, self._outside(self.reference, fold))
        found = nuisance_mixtures(gram[np.ix_(kept, kept)], self.persons[self.reference[kept]])
        mixtures = np.zeros((0 if "nap" in self.without else len(found), len(kept)), np.float32)
        mixtures[:, kept] = found[: len(mixtures)]
        nuisance = mixtures @ vectors
        cohort = Projected.of(vectors[np.isin(self.reference, self._cohort(fold))], nuisance)
        return (
            stored(cohort)
            | stored(reliability)
            | {
                "nuisance": nuisance,
                "supervector_weight": np.array(SUPERVECTOR_WEIGHT),
                "snorm": np.array(float("snorm" not in self.without)),
            }
        )

    def plan_trials(self) -> tuple[list[Fold], bool]:
        """Non-targets match targets in corpus and sex; in corpus alone, or in nothing, only if that leaves none."""
        labels = replace(self.labels, development=self.labels.development & ~self.agent)
        long = np.flatnonzero(labels.kind == "long")
        group_of = np.zeros(self.persons.max() + 1, int)
        group_of[self.persons[long]] = development.voice_groups(
            length_norm(self.embeddings.vectors[long] - self.mean), self.persons[long]
        )
        corpus, sex = number(labels.corpus), np.where(labels.sex == "", group_of[self.persons], 4 + (labels.sex == "f"))
        for cells in (corpus * 6 + sex, corpus, np.zeros_like(corpus)):
            folds, same_recording = development.plan_trials(labels, self.speakers, self.persons, cells)
            folds = [fold for fold in folds if self.can_hold_out(fold.number)]
            if folds and 0 < np.concatenate([fold.target for fold in folds]).mean() < 1:
                return folds, same_recording
        raise UnsupportedError("too few speakers have two utterances, or one of 20 s, to give development trials")


def _held_out(
    folds: Sequence[Fold], embeddings: Embeddings, scorer_without: Callable[[int], VectorScorer | SupervectorScorer]
) -> Array:
    return np.concatenate(
        [scorer_without(f.number)(embeddings.take(f.enrol), embeddings.take(f.test))[f.allowed] for f in folds]
    )


def _choose(trainer: Trainer, folds: Sequence[Fold], target: Array, cells: Array) -> tuple[Choice, Array]:
    """The shrinkage, then the weight of local labels, and the winner's development scores."""

    def trial(choice: Choice) -> tuple[float, Choice, Array]:
        scores = _held_out(folds, trainer.embeddings, lambda fold: VectorScorer(trainer.vector_scorer(fold, choice)))
        groups = [rows for cell in np.unique(cells) if 0 < target[rows := cells == cell].mean() < 1] or [cells >= 0]
        return float(np.mean([Roc(scores[rows], target[rows]).min_cllr for rows in groups])), choice, scores

    def improve(best: tuple[float, Choice, Array], choices: Sequence[Choice]) -> tuple[float, Choice, Array]:
        for candidate in map(trial, choices):
            best = candidate if candidate[0] < (1 - MIN_GAIN) * best[0] - 1e-3 else best
        return best

    if "shrinkage" in trainer.without:
        return trial(Choice(NO_SHRINKAGE))[1:]
    best = improve(trial(Choice(SHRINKAGES[0])), [Choice(amounts) for amounts in SHRINKAGES[1:]])
    if 0 < np.mean(trainer.labels.speaker == UNLABELLED) < 1:
        best = improve(best, [replace(best[1], local_weight=weight) for weight in LOCAL_WEIGHTS[1:]])
    return best[1:]


def _reliability(embeddings: Embeddings, enrol: Array, test: Array) -> Reliability:
    """From the rows of the target trials."""
    assert embeddings.supervectors is not None
    pairs = np.column_stack([enrol, test])[np.random.default_rng(0).permutation(len(enrol))[:RELIABILITY_PAIRS]]
    cosines = np.array([np.dot(*length_norm(embeddings.supervectors[pair])) for pair in pairs])
    return Reliability.fit(cosines, embeddings.seconds[pairs], np.quantile(embeddings.seconds[enrol], 0.99))


def fit(training: Training, options: Options) -> Parameters:
    """Parameters whose names start with `report.` describe the training; scoring needs none of them."""
    if len(np.unique(training.classes[~training.labels.agent])) < MIN_SPEAKERS:
        raise UnsupportedError(f"it needs {MIN_SPEAKERS} speakers, to hold some out")
    trainer, labels = Trainer(training, options), training.labels
    folds, same_recording = trainer.plan_trials()
    enrol, test = np.concatenate([fold.pairs() for fold in folds], axis=1)
    target = np.concatenate([fold.target for fold in folds])
    seconds = training.embeddings.seconds[np.column_stack([enrol, test])]
    cells = duration_cells(labels.nominal[np.column_stack([enrol, test])])

    choice, scores = _choose(trainer, folds, target, cells)
    parameters = trainer.vector_scorer(ALL_FOLDS, choice)
    if training.embeddings.supervectors is not None and "supervector" not in options.without:
        scores += _held_out(
            folds, training.embeddings, lambda fold: SupervectorScorer(trainer.supervector_scorer(fold))
        )
        parameters |= trainer.supervector_scorer(
            ALL_FOLDS, _reliability(training.embeddings, enrol[target], test[target])
        )
        parameters["projected.vectors"] = parameters["projected.vectors"].astype(np.int8)

    known = seconds * np.nan if "durations" in options.without else seconds
    calibration = Calibration.fit(scores, target, *known.T)
    if calibration.weights[1, 0] <= 0:
        raise UnsupportedError("held-out speakers are told apart no better than by chance; check the labels")
    llr, persons = calibration(scores, *known.T), (trainer.persons[enrol], trainer.persons[test])
    rates = measure_rates(llr, target, persons, seconds, cells, misses=not same_recording)
    report = {
        "trials": np.column_stack([enrol, test, target, llr]),
        "persons": trainer.persons,
        "choice": np.array([*choice.shrinkage, choice.local_weight]),
        "links": np.array(trainer.speakers.max() - trainer.persons.max()),
        "suspects": trainer.suspects,
        "swapped": np.unique(labels.side[trainer.agent & ~labels.agent]),
    }
    parameters |= stored(calibration) | stored(rates) | {"same_recording": np.array(float(same_recording))}
    return parameters | {f"report.{name}": value for name, value in report.items()}
