"""The factor models against their losses and their formulas in plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest

from app.kernels.factorization.nmf import multiply_rows
from app.kernels.support.simd import pad
from app.models.baselines.baseline import Baseline
from app.models.context import FitContext
from app.models.factorization.als import ALS
from app.models.factorization.funk_svd import FunkSVD
from app.models.factorization.nmf import NMF
from app.models.factorization.pmf import PMF
from app.models.factorization.svd import SVD
from app.models.factorization.unbiased import DEPTH
from tests.support.samples import planted, rmse


@pytest.fixture(scope="module")
def data():
    data = planted(users=20, items=12, density=0.6)[0]
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(data.ratings)).astype(np.float32)
    return replace(data, ratings=replace(data.ratings, weights=weights / weights.mean()))


def largest_gradient(loss, *parameters):
    """By central differences, over every entry."""
    slopes = []
    for values in parameters:
        for place in np.ndindex(values.shape):
            sides = []
            for nudge in (1e-5, -2e-5):
                values[place] += nudge
                sides.append(loss())
            values[place] += 1e-5
            slopes.append((sides[0] - sides[1]) / 2e-5)
    return np.abs(slopes).max()


def vectors(scorer, data, size):
    """In standardised units."""
    return scorer.user_factors[:, :size].astype(float), scorer.item_factors[:, :size].astype(float) / data.spread


def squared_error(data, targets, p, q):
    ratings = data.ratings
    return ratings.weights @ (targets - (p[ratings.rows()] * q[ratings.columns]).sum(axis=1)) ** 2


@pytest.mark.parametrize(("epochs", "settled"), [(1, False), (500, True)])
def test_pmf_ends_where_the_posteriors_gradient_is_zero(data, epochs, settled):
    config = PMF(factors=3, epochs=epochs, noise_variance=0.5, user_variance=0.25, item_variance=0.5)
    (p, q), mean = vectors(config.fit(data, FitContext()), data, 3), [0, 0, DEPTH**0.5]

    def loss():
        priors = 0.5 / 0.25 * np.square(p - mean).sum() + 0.5 / 0.5 * np.square(q - mean).sum()
        return squared_error(data, data.standardised() + DEPTH, p, q) + priors

    assert (largest_gradient(loss, p, q) < 0.01) == settled


@pytest.mark.parametrize(("epochs", "settled"), [(1, False), (300, True)])
def test_als_ends_where_its_losss_gradient_is_zero(data, epochs, settled):
    scorer = ALS(factors=3, epochs=epochs, regularization=0.1, shrinkage=1).fit(data, FitContext())
    (p, q), ratings = vectors(scorer, data, 4), data.ratings
    q[:, 3] = (scorer.item_bias - data.mean) / data.spread

    def loss():
        targets = data.standardised() - p[ratings.rows(), 3] - q[ratings.columns, 3]
        sides = (p, ratings.row_sums(ratings.weights)), (q, ratings.column_sums(ratings.weights))
        penalty = sum((np.square(rows) * (0.1 * counts[:, None] + [1, 1, 1, 0.5])).sum() for rows, counts in sides)
        return squared_error(data, targets, p[:, :3], q[:, :3]) + penalty

    assert (largest_gradient(loss, p, q) < 0.01) == settled


@pytest.mark.parametrize(("factors", "items"), [(3, 12), (20, 600)])
def test_a_multiplicative_update_equals_its_formula(factors, items):
    ratings, random = planted(users=8, items=items, density=0.6)[0].ratings, np.random.default_rng(0)
    weights = random.uniform(0.5, 2, len(ratings)).astype(np.float32)
    p, q = random.random((ratings.n_rows, factors)), random.random((ratings.n_columns, factors))
    confidence, rows = ratings.matrix(weights).toarray(), pad(p)
    expected = p * ((confidence * ratings.matrix().toarray()) @ q + 2 * 0.3) / ((confidence * (p @ q.T)) @ q + 2 * p)
    observations = ratings.indptr, ratings.columns, weights, ratings.values
    multiply_rows(0, len(p), observations, pad(q), factors, 2.0, 0.3, rows)
    np.testing.assert_allclose(rows, pad(expected), rtol=1e-4)


def test_nmf_stays_non_negative_and_its_error_falls(data):
    curve, below_zero = [], replace(data, ratings=replace(data.ratings, values=data.ratings.values - 10))
    scorer = NMF(regularization=0.01).fit(below_zero, FitContext(1, lambda _, error: curve.append(error)))
    assert min(scorer.user_factors.min(), scorer.item_factors.min()) >= 0
    assert curve[-1] < curve[len(curve) // 10] < curve[0]


def test_svd_equals_the_dense_decomposition():
    data, (users, items, _) = planted(users=50, items=30)
    scorer, baseline = SVD(factors=3, list_factors=4).fit(data, FitContext()), Baseline().fit(data, FitContext())

    def truncated(cells, rank):
        left, values, right = np.linalg.svd(cells.matrix().toarray())
        return left[:, :rank] * values[:rank] @ right[:rank], values[:rank]

    residuals, values = truncated(baseline.residuals(data, 1), 3)
    expected = baseline.predict(data, users, items, None) + residuals[users, items]
    np.testing.assert_allclose(scorer.predict(data, users, items, None), expected, atol=1e-3)
    np.testing.assert_allclose(scorer.scores(data, 4), truncated(data.ratings, 4)[0][4], atol=1e-3)
    for factors in (scorer.residuals.user_factors, scorer.residuals.item_factors):
        np.testing.assert_allclose(np.sort(np.square(factors[:, :3]).sum(axis=0)), np.sort(values), rtol=1e-3)


@pytest.mark.parametrize("config", [FunkSVD(), PMF(), NMF()])
def test_a_model_without_biases_is_a_plain_product_above_one_origin(config):
    data, held_out = planted()
    scorer = config.fit(data, FitContext())
    assert len(set(scorer.item_bias)) == 1
    assert not scorer.item_factors[:, config.factors :].any()
    assert rmse(scorer, data, held_out) < 0.8 * rmse(Baseline().fit(data, FitContext()), data, held_out)
