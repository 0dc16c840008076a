from itertools import pairwise

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal, norm

from synthetic.voices import Voice
from twinvox.features.warping import lower_columns
from twinvox.io import ark
from twinvox.ivector import ubm_training as training
from twinvox.ivector.alignment import Aligner
from twinvox.ivector.low_rank_alignment import LowRankAligner
from twinvox.ivector.packed_posteriors import pack, unpack
from twinvox.ivector.panels import PANEL, Panels
from twinvox.ivector.stats import Stats, batches
from twinvox.ivector.supervector import supervector, useful_width
from twinvox.ivector.total_variability import (
    REALIGNMENT_GAIN,
    Accumulators,
    PrincipalAxes,
    TotalVariability,
    centre_without,
    initial_loadings,
)
from twinvox.ivector.ubm import Ubm

GAUSSIANS, DIMENSIONS, RANK = 6, 4, 3


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def ubm(rng):
    shape = (GAUSSIANS, DIMENSIONS)
    return Ubm(rng.dirichlet(np.full(GAUSSIANS, 9)), 3 * rng.standard_normal(shape), rng.uniform(0.5, 1, shape))


def log_densities(ubm, frames):
    return np.log(ubm.weights) + norm.logpdf(frames[:, None], ubm.means, np.sqrt(ubm.variances)).sum(axis=2)


def train(frames, size, iterations):
    ubm, history = None, []
    for current in training.schedule(size, iterations):
        ubm, log_likelihood = training.iterate(ubm, frames, current, size)
        history.append(log_likelihood)
    return ubm, history[-iterations:]


def sampled_stats(rng, loadings, utterances=400):
    counts = rng.uniform(5, 40, (utterances, GAUSSIANS))
    each = np.repeat(counts, DIMENSIONS, axis=1)
    firsts = each * (rng.standard_normal((utterances, RANK)) @ loadings.T) + np.sqrt(each) * rng.standard_normal(
        each.shape
    )
    return Stats(np.float32(counts), np.float32(firsts))


def pruned_log_densities(ubm, frames):
    densities = log_densities(ubm, frames)
    return np.where(densities >= densities.max(axis=1, keepdims=True) - training.NEGLIGIBLE_NATS, densities, -np.inf)


def test_the_e_step_equals_the_literal_posteriors_of_all_but_negligible_components(ubm, rng):
    frames = 3 * rng.standard_normal((700, DIMENSIONS), np.float32)
    stats, posteriors = training.expect(ubm, frames), softmax(densities := pruned_log_densities(ubm, frames), axis=1)
    np.testing.assert_allclose(
        stats.moments, posteriors.T @ np.hstack([np.ones((700, 1)), frames, frames**2]), rtol=1e-3, atol=1e-3
    )
    assert stats.log_likelihood == pytest.approx(logsumexp(densities, axis=1).sum(), rel=1e-5)
    np.testing.assert_allclose(posteriors, softmax(log_densities(ubm, frames), axis=1), atol=3e-3)


def test_a_component_that_no_frame_chose_stays_finite(rng):
    ubm = Ubm(np.full(2, 0.5), np.array([[0.0], [99]]), np.ones((2, 1)))
    updated = training.maximise(training.expect(ubm, rng.standard_normal((50, 1), np.float32)).moments)
    assert np.isfinite(updated.coefficients).all()


def test_the_ubm_likelihood_never_falls_and_nears_the_true_one(ubm, rng):
    which = rng.choice(GAUSSIANS, 8000, p=ubm.weights)
    frames = np.float32(ubm.means[which] + np.sqrt(ubm.variances[which]) * rng.standard_normal((8000, DIMENSIONS)))
    _, history = train(frames, 12, 25)
    assert all(later >= earlier - 1e-5 for earlier, later in pairwise(history))
    assert history[-1] == pytest.approx(logsumexp(log_densities(ubm, frames), axis=1).mean(), abs=0.05)


def test_widening_gives_the_moments_of_all_columns_under_the_posteriors_of_some(ubm, rng):
    frames, columns = 3 * rng.standard_normal((700, 7), np.float32), np.array([0, 1, 4, 5])
    posteriors = softmax(pruned_log_densities(ubm, frames[:, columns]), axis=1)
    wide = Ubm.load(training.widen(ubm, frames, columns).save())
    for c, weights in enumerate(posteriors.T):
        mean = np.average(frames, axis=0, weights=weights)
        np.testing.assert_allclose(wide.means[c], mean, atol=1e-3)
        np.testing.assert_allclose(wide.variances[c], np.average((frames - mean) ** 2, 0, weights), rtol=1e-3)
    np.testing.assert_array_equal(wide.marginal.means, wide.means[:, columns])


@pytest.mark.parametrize(("width", "cepstra", "columns"), [(12, 2, [0, 1, 4, 5]), (6, 13, [0, 1, 2, 3])])
def test_the_lower_columns_are_the_first_cepstra_and_their_deltas(width, cepstra, columns):
    assert lower_columns(width, cepstra).tolist() == columns


@pytest.mark.parametrize(("aligner", "cepstra"), [(Aligner, 0), (Aligner, 13), (LowRankAligner, 0)])
def test_screened_alignment_equals_the_pruned_literal_posteriors(aligner, cepstra):
    from test_features import FRONT_END, signal

    frames = np.vstack([FRONT_END.features(signal(Voice.draw(n).speak(20, n)), (0, 1998)) for n in range(16)])
    columns = lower_columns(frames.shape[1], cepstra) if cepstra else np.arange(frames.shape[1])
    ubm = train(frames[:, columns], 100, 3)[0]
    ubm, frames = training.widen(ubm, frames, columns) if cepstra else ubm, frames[::10]
    deciding = Ubm(ubm.weights, ubm.means[:, columns], ubm.variances[:, columns])
    literal = softmax(log_densities(deciding, frames[:, columns]), axis=1)
    literal *= literal >= 0.025 * literal.max(axis=1, keepdims=True)
    frame, component, posterior = aligner(ubm, 0.025)(frames).T
    ours = np.zeros_like(literal)
    ours[frame.astype(int), component.astype(int)] = posterior
    error = np.abs(ours - literal / literal.sum(axis=1, keepdims=True)).sum(axis=1) / 2
    assert np.median(error) < 1e-4
    assert error.mean() < 0.01


def clustered(rng, gaussians):
    """Neighbours come PANEL at a time, in no order."""
    clusters = rng.permutation(gaussians) // PANEL
    means = 4 * rng.standard_normal((clusters.max() + 1, 12))[clusters] + 0.6 * rng.standard_normal((gaussians, 12))
    return Ubm(rng.dirichlet(np.full(gaussians, 9)), means, rng.uniform(0.5, 1, means.shape)), clusters


@pytest.mark.parametrize(("gaussians", "most"), [(2, 20), (17, 20), (200, 3), (1100, 20)])
def test_alignment_keeps_the_likeliest_components_whatever_their_number(rng, gaussians, most, monkeypatch):
    monkeypatch.setattr("twinvox.ivector.panels.LEAST_MARGIN", 60)  # which reaches strays, and not other clusters
    ubm, _ = clustered(rng, gaussians)
    frames = np.float32(ubm.means[rng.integers(gaussians, size=1100)] + rng.standard_normal((1100, 12)))
    literal = softmax(log_densities(ubm, frames), axis=1)
    literal *= literal >= np.maximum(0.01 * literal.max(axis=1), np.sort(literal)[:, -min(most, gaussians)])[:, None]
    frame, component, posterior = Aligner(ubm, 0.01, most)(frames).T
    ours = np.zeros_like(literal)
    ours[frame.astype(int), component.astype(int)] = posterior
    np.testing.assert_allclose(ours, literal / literal.sum(axis=1, keepdims=True), atol=1e-3)


def test_panels_hold_each_component_once_and_mostly_with_its_neighbours(rng):
    ubm, clusters = clustered(rng, 20 * PANEL)
    members = Panels.of(ubm).members
    assert sorted(members) == list(range(20 * PANEL))
    assert np.mean([np.bincount(own).max() for own in clusters[members].reshape(-1, PANEL)]) > 0.9 * PANEL


def test_posteriors_come_back_from_an_archive_however_long_the_cut(rng, tmp_path):
    frames = np.repeat(np.arange(70_000), rng.integers(1, 4, 70_000))
    rows = np.float32(np.column_stack([frames, rng.integers(8192, size=len(frames)), rng.random(len(frames))]))
    rows[0, 2] = 1
    with ark.ArkWriter(tmp_path / "post.ark") as archive:
        place = archive.write("cut", pack(rows))
    np.testing.assert_allclose(unpack(ark.read(place, tmp_path)), rows, rtol=0, atol=1e-5)


@pytest.mark.parametrize("width", [3, 8, 14, 60])
def test_statistics_sum_every_column(rng, width):
    frames = rng.standard_normal((9, width), np.float32)
    standard = Ubm(np.ones(1), np.zeros((1, width)), np.ones((1, width)))
    (stats,) = batches(standard, [[(frames, np.float32([(t, 0, 0.5) for t in range(9)]))]])
    np.testing.assert_allclose(stats.firsts[0], frames.sum(axis=0) / 2, atol=1e-5)


def test_a_frame_keeps_at_most_twenty_components():
    ubm = Ubm(np.full(50, 0.02), np.zeros((50, 3)), np.ones((50, 3)))
    rows = Aligner(ubm, 0.025)(np.zeros((300, 3), np.float32))
    np.testing.assert_allclose(rows[:, 2], np.full(300 * 20, 0.05), rtol=1e-5)


def test_statistics_and_supervectors_equal_the_literal_sums(ubm, rng):
    frames = 3 * rng.standard_normal((90, DIMENSIONS), np.float32)
    dense = rng.dirichlet(np.ones(GAUSSIANS), 90)
    rows = np.float32([(t, c, dense[t, c]) for t in range(90) for c in range(GAUSSIANS)])
    offsets = (frames[:, None] - ubm.means) / np.sqrt(ubm.variances)
    firsts = np.einsum("tc,tcd->cd", dense, offsets)
    (stats,) = batches(ubm, [[(frames, rows)], [(frames, rows), (frames, rows)]])
    np.testing.assert_allclose(stats.counts, np.outer([1, 2], dense.sum(axis=0)), rtol=1e-5)
    np.testing.assert_allclose(stats.firsts, np.outer([1, 2], firsts), atol=1e-3)
    expected = np.clip(16 * firsts / np.sqrt(dense.sum(axis=0) + 4)[:, None], -127, 127)
    np.testing.assert_allclose(supervector(ubm, stats, 0, centred=False), expected, atol=0.51)
    np.testing.assert_allclose(supervector(ubm, stats, 0, centred=False, width=3), expected[:, :3], atol=0.51)
    assert (useful_width(20), useful_width(1)) == (48, 3)


def test_a_centred_supervector_is_that_of_the_frames_at_their_most_likely_shift(ubm, rng):
    chosen = rng.integers(GAUSSIANS, size=90)
    frames = np.float32(ubm.means[chosen] + rng.standard_normal((90, DIMENSIONS)) + [1, -1, 0, 2])
    shift = np.average(frames - ubm.means[chosen], axis=0, weights=1 / ubm.variances[chosen])
    rows = np.float32([(t, c, 1) for t, c in enumerate(chosen)])
    (stats,) = batches(ubm, [[(frames, rows)], [(np.float32(frames - shift), rows)]])
    centred, shifted_back = (supervector(ubm, stats, row, centred=not row).astype(int) for row in (0, 1))
    np.testing.assert_allclose(centred, shifted_back, atol=1)


@pytest.mark.parametrize(("scale", "full"), [(1, False), (0.3, False), (1, True)])
def test_extraction_and_the_update_equal_the_literal_equations(ubm, rng, scale, full):
    blocks = 0.3 * rng.standard_normal((GAUSSIANS, DIMENSIONS, RANK), np.float32)
    roots = np.eye(DIMENSIONS) + 0.2 * full * rng.standard_normal((GAUSSIANS, DIMENSIONS, DIMENSIONS))
    precisions, stats = (
        np.float32(scale * roots @ roots.transpose(0, 2, 1)),
        sampled_stats(rng, blocks.reshape(-1, RANK), 30),
    )
    firsts, ivectors, moments = stats.firsts.reshape(30, GAUSSIANS, DIMENSIONS), [], []
    for n, f in zip(stats.counts, firsts, strict=True):
        inverse = np.linalg.inv(
            np.eye(RANK) + sum(n[c] * blocks[c].T @ precisions[c] @ blocks[c] for c in range(GAUSSIANS))
        )
        ivectors.append(inverse @ sum(blocks[c].T @ precisions[c] @ f[c] for c in range(GAUSSIANS)))
        moments.append(inverse + np.outer(ivectors[-1], ivectors[-1]))
    updated = [
        firsts[:, c].T @ ivectors @ np.linalg.inv(np.tensordot(stats.counts[:, c], moments, 1))
        for c in range(GAUSSIANS)
    ]

    extractor = TotalVariability(blocks.reshape(-1, RANK), GAUSSIANS, precisions if full else scale)
    np.testing.assert_allclose(extractor.extract(stats), ivectors, atol=1e-4)
    extractor.accumulate(stats, total := Accumulators.zeros(ubm, RANK))
    np.testing.assert_allclose(
        total.update(), np.vstack(updated) @ np.linalg.cholesky(np.mean(moments, axis=0)), atol=1e-3
    )


def test_total_variability_likelihood_is_the_true_one_never_falls_and_finds_the_subspace(ubm, rng):
    truth = 0.3 * rng.standard_normal((GAUSSIANS * DIMENSIONS, RANK))
    stats, history = sampled_stats(rng, truth), []
    loadings = 0.01 * rng.standard_normal(truth.shape, np.float32)
    for _ in range(12):
        used, total = loadings, Accumulators.zeros(ubm, RANK)
        TotalVariability(used, GAUSSIANS).accumulate(stats, total)
        history.append(total.totals[1])
        loadings = total.update()
    literal = 0
    for counts, firsts in zip(np.repeat(stats.counts, DIMENSIONS, axis=1), stats.firsts, strict=True):
        noise = np.diag(1 / np.float64(counts))
        literal += multivariate_normal.logpdf(firsts / counts, cov=noise + used @ used.T) - multivariate_normal.logpdf(
            firsts / counts, cov=noise
        )
    assert history[-1] == pytest.approx(literal, rel=1e-4)
    assert all(later >= earlier - 1e-5 * abs(earlier) for earlier, later in pairwise(history))
    assert subspace_angles(loadings, truth).max() < 0.1
    assert subspace_angles(initial_loadings(ubm, [stats], 400, RANK), truth).max() < 0.3


def test_from_the_principal_axes_the_diagonal_e_step_is_exact_where_counts_follow_the_weights(ubm, rng):
    sampled = sampled_stats(rng, 0.3 * rng.standard_normal((GAUSSIANS * DIMENSIONS, RANK)))
    loadings = initial_loadings(ubm, [sampled], 400, RANK)
    stats = Stats(np.float32(np.outer(rng.uniform(20, 200, 400), ubm.weights)), sampled.firsts)
    diagonal, exact = (Accumulators.zeros(ubm, RANK) for _ in range(2))
    PrincipalAxes(loadings, GAUSSIANS, 0.3).accumulate(stats, diagonal)
    TotalVariability(loadings, GAUSSIANS, 0.3).accumulate(stats, exact)
    np.testing.assert_allclose(diagonal.update(), exact.update(), atol=1e-4)
    np.testing.assert_allclose(diagonal.totals, exact.totals, rtol=1e-4)


def test_leaving_a_fold_out_equals_training_without_it(ubm, rng):
    loadings = 0.3 * rng.standard_normal((GAUSSIANS * DIMENSIONS, RANK), np.float32)
    extractor, (kept, fold, both) = (
        TotalVariability(loadings, GAUSSIANS),
        (Accumulators.zeros(ubm, RANK) for _ in range(3)),
    )
    for own in (kept, fold):
        extractor.accumulate(stats := sampled_stats(rng, loadings, 50), own)
        extractor.accumulate(stats, both)
    fold.take_from(both)
    np.testing.assert_allclose(fold.update(), kept.update(), atol=1e-4)
    np.testing.assert_allclose(fold.mean_offsets(), kept.mean_offsets(), atol=1e-6)


def test_a_folds_centre_moves_away_from_its_speakers(ubm, rng):
    """Frames lie at +1 deviation in the fold and at -1 in the rest, so the UBM's own means suit all together."""
    model = TotalVariability(rng.standard_normal((GAUSSIANS * DIMENSIONS, RANK), np.float32), GAUSSIANS)
    counts, (rest, everyone) = np.full((1, GAUSSIANS), 1e4, np.float32), (Accumulators.zeros(ubm, RANK) for _ in "ab")
    for total, offset in ((rest, -1), (everyone, -1), (everyone, 1)):
        model.accumulate(Stats(counts, offset * np.repeat(counts, DIMENSIONS, axis=1)), total)
    centre = centre_without(everyone.mean_offsets(), rest.mean_offsets())
    np.testing.assert_allclose(centre, -REALIGNMENT_GAIN, atol=1e-3)


def test_a_centre_equals_taking_the_statistics_about_other_means(ubm, rng):
    loadings, centre = (rng.standard_normal(shape, np.float32) for shape in ((ubm.means.size, RANK), ubm.means.shape))
    frames, rows = rng.standard_normal((50, DIMENSIONS), np.float32), np.float32([(t, t % 5, 1) for t in range(50)])
    moved = Ubm(ubm.weights, ubm.means + centre * np.sqrt(ubm.variances), ubm.variances)
    (plain,), (about_moved,) = (batches(own, [[(frames, rows)]]) for own in (ubm, moved))
    expected = TotalVariability(loadings, GAUSSIANS, 0.3).extract(about_moved)
    np.testing.assert_allclose(TotalVariability(loadings, GAUSSIANS, 0.3, centre).extract(plain), expected, atol=1e-4)
