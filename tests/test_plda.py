from itertools import islice, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag, subspace_angles
from scipy.stats import chi, kstest, multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from twinvox.backend.plda import Plda
from twinvox.backend.plda_training import SpeakerSums, em_steps, expect
from twinvox.backend.shrinkage import Scatter, shrunk
from twinvox.backend.transforms import TransformOptions, fit_transforms
from twinvox.groups import within_scatter


def random_model(seed, branches=2, dimensions=5, rank=3):
    rng = np.random.default_rng(seed)
    roots = np.eye(dimensions) + 0.2 * rng.standard_normal((branches, dimensions, dimensions))
    means, loadings = rng.standard_normal((branches, dimensions)), rng.standard_normal((branches, dimensions, rank))
    return Plda(means, loadings, roots @ roots.transpose(0, 2, 1)), rng


def joint_log_density(model, vectors, branches):
    """Of vectors that share one h, written out as one Gaussian."""
    loadings = np.vstack(model.loadings[branches])
    covariance = loadings @ loadings.T + block_diag(*model.noises[branches])
    return multivariate_normal.logpdf(vectors.ravel(), model.means[branches].ravel(), covariance)


def trained(vectors, speakers, branches, rank, iterations):
    return next(islice(em_steps(SpeakerSums.of(vectors, speakers, branches), rank), iterations, None))


@given(st.integers(0, 999), st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=4), min_size=1, max_size=3))
def test_scores_equal_equation_12_for_any_mix_of_enrolment_utterances(seed, models):
    model, rng = random_model(seed, branches=3)
    branches, groups = np.concatenate(models), np.repeat(np.arange(len(models)), [len(own) for own in models])
    enrol, test, test_branches = rng.standard_normal((len(groups), 5)), rng.standard_normal((3, 5)), np.array([1, 0, 1])
    ours = model.score(model.evidence(enrol, branches, groups), model.evidence(test, test_branches, np.arange(3)))
    for m, t in np.ndindex(ours.shape):
        e, b = enrol[groups == m], branches[groups == m]
        together = joint_log_density(model, np.vstack([e, test[t]]), [*b, test_branches[t]])
        apart = joint_log_density(model, e, b) + joint_log_density(model, test[t], [test_branches[t]])
        assert ours[m, t] == pytest.approx(together - apart, abs=1e-8)


@given(st.integers(0, 999))
def test_the_likelihood_is_the_literal_one_and_never_falls(seed):
    truth, rng = random_model(seed)
    speakers, branches = rng.integers(25, size=120), np.arange(120) % 2
    vectors = truth.sample(speakers, branches, rng)
    data = SpeakerSums.of(vectors, speakers, branches)
    steps = [(model, expect(model, data).log_likelihood) for model in islice(em_steps(data, 3), 8)]
    literal = sum(
        joint_log_density(steps[-1][0], vectors[speakers == s], branches[speakers == s]) for s in set(speakers)
    )
    assert steps[-1][1] == pytest.approx(literal / 120)
    assert all(later[1] >= earlier[1] - 1e-9 for earlier, later in pairwise(steps))


def test_the_twin_model_recovers_the_parameters_that_it_sampled_from():
    truth, rng = random_model(1)
    speakers, branches = np.repeat(np.arange(8000), 4), np.arange(32000) % 2
    found = trained(truth.sample(speakers, branches, rng), speakers, branches, 3, 150)
    ours, true = np.vstack(found.loadings), np.vstack(truth.loadings)  # h is known only up to a rotation
    assert np.linalg.norm(ours @ ours.T - true @ true.T) < 0.04 * np.linalg.norm(true @ true.T)
    np.testing.assert_allclose(found.noises, truth.noises, atol=0.08)
    np.testing.assert_allclose(found.means, truth.means, atol=0.08)


def test_with_one_branch_an_iteration_is_that_of_standard_plda():
    truth, rng = random_model(2, branches=1)
    speakers, branches = rng.integers(30, size=150), np.zeros(150, int)
    vectors = truth.sample(speakers, branches, rng)
    before, after = islice(em_steps(SpeakerSums.of(vectors, speakers, branches), 3), 2, 4)
    phi, precision, centred = before.loadings[0], np.linalg.inv(before.noises[0]), vectors - vectors.mean(axis=0)
    cross, moments = 0, 0
    for own in (centred[speakers == s] for s in set(speakers)):
        covariance = np.linalg.inv(np.eye(3) + len(own) * phi.T @ precision @ phi)
        h = covariance @ phi.T @ precision @ own.sum(axis=0)
        cross, moments = cross + np.outer(own.sum(axis=0), h), moments + len(own) * (covariance + np.outer(h, h))
    np.testing.assert_allclose(after.loadings[0], cross @ np.linalg.inv(moments), atol=1e-9)
    np.testing.assert_allclose(after.noises[0], (centred.T @ centred - after.loadings[0] @ cross.T) / 150, atol=1e-9)


def test_noise_is_floored_where_the_vectors_leave_it_singular():
    vectors = np.random.default_rng(0).standard_normal((4, 9))
    model = trained(vectors, np.array([0, 0, 1, 1]), np.zeros(4, int), 2, 3)
    assert np.linalg.eigvalsh(model.noises[0])[0] == pytest.approx(1e-3 * vectors.var(axis=0).mean())


@pytest.fixture
def labelled():
    truth, rng = random_model(3, branches=1, dimensions=8)
    speakers = np.repeat(np.arange(150), 6)
    return truth.sample(speakers, 0 * speakers, rng) * rng.lognormal(0, 0.3, (900, 1)), speakers


def transformed(labelled, **switches):
    off = {"lda_dim": 0, "wccn": False, "whiten": False, "radial": False, "length_norm": False}
    return fit_transforms(*labelled, TransformOptions(**off | switches), print)(labelled[0])


def test_lda_spans_what_scikit_learn_finds(labelled):
    theirs = LinearDiscriminantAnalysis(n_components=3).fit_transform(*labelled)
    assert subspace_angles(transformed(labelled, lda_dim=3), theirs).max() < 1e-6


def test_wccn_whitening_and_radial_gaussianisation_reach_their_aims(labelled):
    np.testing.assert_allclose(within_scatter(transformed(labelled, wccn=True), labelled[1]), np.eye(8), atol=1e-9)
    np.testing.assert_allclose(np.cov(transformed(labelled, whiten=True).T, bias=True), np.eye(8), atol=1e-9)
    before, after = (np.linalg.norm(transformed(labelled, whiten=True, radial=on), axis=1) for on in (False, True))
    assert kstest(after, chi(8).cdf).statistic < 0.002 < 0.05 < kstest(before, chi(8).cdf).statistic


def test_length_norm_undoes_radial_gaussianisation_and_whitening_undoes_wccn(labelled):
    plain = transformed(labelled, whiten=True, length_norm=True)
    np.testing.assert_allclose(transformed(labelled, whiten=True, radial=True, length_norm=True), plain, atol=1e-9)
    rotated = transformed(labelled, wccn=True, whiten=True, length_norm=True)
    np.testing.assert_allclose(rotated @ rotated.T, plain @ plain.T, atol=1e-9)


@given(st.integers(0, 999), st.integers(1, 2), st.floats(0, 1), st.floats(0, 1))
def test_shrinking_moves_every_block_of_the_speakers_covariance_toward_a_sphere(seed, branches, within, between):
    model, _ = random_model(seed, branches)
    ours, before = (np.vstack(own.loadings) for own in (shrunk(model, within, between, 0.3), model))
    deviations = np.sqrt([np.trace(phi @ phi.T) / 5 for phi in model.loadings])
    sphere = np.kron(np.outer(deviations, deviations), np.eye(5))
    np.testing.assert_allclose(ours @ ours.T, (1 - between) * before @ before.T + between * sphere, atol=1e-9)
    noises = shrunk(model, within, between, 0.3).noises
    rounded_off = (1 - between / 2) * noises[0] + between / 2 * np.trace(noises[0]) / 5 * np.eye(5)
    for noise, old, aim, amount in zip(noises, model.noises, [np.eye(5), rounded_off], [within, 0.3], strict=False):
        np.testing.assert_allclose(noise, (1 - amount) * old + amount * np.trace(old) / np.trace(aim) * aim)


@pytest.mark.parametrize("counts", [[2], [1, 2, 9]])
def test_moments_recover_both_covariances_from_speakers_with_few_vectors(counts):
    truth, rng = random_model(4, branches=1, rank=5)
    speakers = np.arange(30_000).repeat(np.resize(counts, 30_000))
    found = Scatter.of(truth.sample(speakers, 0 * speakers, rng), speakers, np.ones(len(speakers)))
    np.testing.assert_allclose(found.within, truth.noises[0], atol=0.05)
    np.testing.assert_allclose(found.between, truth.loadings[0] @ truth.loadings[0].T, atol=0.25)


def test_each_transform_that_is_on_by_default_changes_the_angles_or_the_lengths(labelled):
    def products(**changed):
        vectors = fit_transforms(*labelled, TransformOptions(**changed), print, shrunk=True)(labelled[0])
        return vectors @ vectors.T

    switched_on = [name for name, value in vars(TransformOptions()).items() if value]
    assert switched_on
    assert not any(np.allclose(products(), products(**{name: False}), atol=0.01) for name in switched_on)
