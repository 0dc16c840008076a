"""Held-out figures rest on nothing that was chosen or calibrated on their own trials. On synthetic vectors."""

from dataclasses import replace

import numpy as np
import pytest

from synthetic.conversations import World
from twinvox.backend.development import plan_development
from twinvox.backend.impostors import ImpostorScale
from twinvox.backend.scorers.cosine import raw_cosine
from twinvox.backend.scorers.transformed import Transformed
from twinvox.backend.transforms import Transform
from twinvox.data.from_arrays import training_set
from twinvox.errors import UnsupportedError
from twinvox.systems import SYSTEMS, Options, System
from twinvox.systems.nesting import nest
from twinvox.systems.system import Choice, Tuned

OPTIONS, AS_IT_IS = Options(), ImpostorScale(0, 1)


def development_of(vectors, speakers):
    return plan_development(training_set(vectors, speakers))


@pytest.fixture(scope="module")
def development():
    archive = World.draw(0, 20).archive(40, 1, 0, utterances=2)
    return development_of(archive.vectors, archive.speakers)


def nested(system, development):
    held_out = development.scores(system.tuned(development, OPTIONS).fit, OPTIONS)
    return held_out, nest(system, held_out, AS_IT_IS, development, OPTIONS)


def luckiest_projection(development, options):
    def projected(seed):
        transform = Transform(np.zeros(20), np.random.default_rng(seed).standard_normal((20, 3)))
        return lambda training, options: Transformed(transform, raw_cosine(training, options))

    return Choice(
        "", min(map(projected, range(40)), key=lambda fit: development.trials.cost(development.scores(fit, options)))
    )


def test_a_lucky_choice_flatters_the_trials_that_made_it_and_not_the_nested_ones():
    speakers, rng = np.repeat(np.arange(40), 3), np.random.default_rng(0)
    development = development_of(
        rng.standard_normal((120, 20)) + 0.6 * rng.standard_normal((40, 20))[speakers], speakers
    )
    held_out, found = nested(System(Tuned(luckiest_projection)), development)
    assert development.trials.cost(held_out) < development.trials.cost(found.scores) - 0.02


def test_the_choice_for_a_fold_meets_its_speakers_neither_in_trials_nor_in_training(development):
    met, speakers = [], development.training.speakers

    def tune(inner, options):
        rows = np.concatenate([inner.trials.pairs.ravel(), *(fold.others for fold in inner.folds)])
        met.append(set(speakers[rows]))
        return Choice("", raw_cosine)

    nested(System(Tuned(tune)), development)
    assert [set(speakers) - own for own in met[1:]] == [set(speakers[fold.enrol]) for fold in development.folds]


def test_a_folds_ratios_come_from_a_calibration_of_the_other_folds(development):
    """Its targets' scores are spoilt. Its impostors' ratios must not notice, and those of the other folds must."""
    held_out, before = nested(SYSTEMS["cosine"], development)
    own, target = development.lines_of(development.folds[1]), development.trials.target
    after = nest(SYSTEMS["cosine"], held_out - 1.0 * (own & target), AS_IT_IS, development, OPTIONS)
    np.testing.assert_array_equal(after.llr[own & ~target], before.llr[own & ~target])
    assert not np.allclose(after.llr[~own], before.llr[~own], atol=0.05)


def test_two_folds_cannot_be_nested(development):
    training = development.training
    halves = plan_development(replace(training, labels=replace(training.labels, fold=training.labels.fold % 2)))
    with pytest.raises(UnsupportedError, match="too few speakers"):
        nested(SYSTEMS["cosine"], halves)
