import numpy as np
import pytest
from scipy import stats

from app.kernels.bayesian.drift import CELLS, drifts_at, find_knots, redraw_path
from app.kernels.bayesian.ordinal import draw_errors, expected_ratings
from app.kernels.bayesian.regression import redraw_coefficients
from app.kernels.support.simd import pad, padded


@pytest.mark.parametrize(("low", "high"), [(-1e4, -1), (-0.3, 0.4), (1, 1e4), (3, 3.5), (-1e4, 1e4)])
def test_errors_are_the_truncated_normals_quantiles(low, high):
    shares = np.linspace(0.005, 0.995, 100, dtype=np.float32)
    fitted, precisions = np.full((2, 100), [[0.2], [4]], np.float32)
    errors = draw_errors(np.array([low, high], np.float32), np.zeros(100, np.uint8), fitted, precisions, shares)
    wanted = stats.truncnorm.ppf(shares, (low - 0.2) * 2, (high - 0.2) * 2, scale=0.5)
    np.testing.assert_allclose(np.sort(errors), wanted, atol=3e-3)


def test_the_expected_rating_weighs_each_level_by_its_chance():
    latent_scores, link = np.linspace(-9, 9, 50, dtype=np.float32), np.array([[-1e4, -1, 0.5], [1, 1, 3]], np.float32)
    chances = np.diff(stats.norm.cdf([-np.inf, -1, 0.5, np.inf], latent_scores[:, None], 2))
    np.testing.assert_allclose(
        expected_ratings(link, latent_scores, np.full_like(latent_scores, 4)), chances @ [1, 2, 5], 1e-4
    )


def test_paths_match_gaussian_process_regression_at_and_between_the_knots():
    random = np.random.default_rng(0)
    owners, times = np.repeat(np.int32([0, 2]), 12), random.integers(30, size=24).astype(float)
    weights, observed = random.uniform(0.5, 2, (2, 24)).astype(np.float32)
    knots, indptr, cells, gaps = find_knots(np.lexsort((times, owners)), owners, times, 1.0, 3)
    asked = np.repeat(np.int32([0, 1, 2]), 40), np.tile(np.arange(-5.0, 35), 3)

    def covariance(who, when):
        return 0.5 * np.exp(-abs(when[:, None] - times) / CELLS) * (who[:, None] == owners)

    def drawn(noise):
        path = np.zeros(len(cells), np.float32)
        redraw_path(knots, gaps, weights, observed.copy(), 0.5, noise, path)
        return path

    prior, mean = covariance(owners, times), drawn(np.zeros(len(cells), np.float32))
    inverse = np.linalg.inv(prior + np.diag(1 / weights))
    paths = np.ones(1), indptr[None], cells, mean
    np.testing.assert_allclose(drifts_at(paths, *asked), covariance(*asked) @ inverse @ observed, atol=1e-4)
    root = np.array([(drawn(unit) - mean)[knots] for unit in np.eye(len(cells), dtype=np.float32)])
    np.testing.assert_allclose(root.T @ root, prior - prior @ inverse @ prior, atol=1e-4)


def test_coefficients_without_noise_settle_on_the_ridge_regression():
    random = np.random.default_rng(0)
    holds, strengths = random.random((6, 40)) < 0.3, random.uniform(0.5, 1, 40).astype(np.float32)
    holders = np.append(0, holds.sum(axis=1).cumsum()), np.nonzero(holds)[1].astype(np.int32)
    rows, features = random.normal(size=(40, 20)), holds * strengths
    coefficients, errors = padded(6, 20), pad(rows)
    for _ in range(50):
        redraw_coefficients(holders, strengths, 2.0, padded(6, 20), coefficients, errors)
    wanted = np.linalg.solve(features @ features.T + 2 * np.eye(6), features @ rows)
    np.testing.assert_allclose(coefficients[:, :20], wanted, atol=1e-4)
    np.testing.assert_allclose(errors[:, :20], rows - features.T @ wanted, atol=1e-4)
