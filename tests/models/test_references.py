"""The first models against their formulas in plain NumPy."""

import numpy as np
import pytest

from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.models.baselines.baseline import Baseline
from app.models.baselines.popular import Popular
from app.models.context import FitContext
from app.models.factorization.bias_svd import BiasSVD
from app.models.factorization.svdpp import SVDpp
from app.models.neighbors.item_knn import ItemKNN
from tests.support.samples import planted, rmse


def dense(data):
    ratings = np.full((data.n_users, data.n_items), np.nan)
    ratings[data.ratings.rows(), data.ratings.columns] = data.ratings.values
    return ratings


def baseline_of(ratings, item_shrinkage, user_shrinkage):
    rated, mean = ~np.isnan(ratings), np.nanmean(ratings)
    item_bias = np.nansum(ratings - mean, axis=0) / (item_shrinkage + rated.sum(axis=0))
    user_bias = np.nansum(ratings - mean - item_bias, axis=1) / (user_shrinkage + rated.sum(axis=1))
    return mean + item_bias + user_bias[:, None]


def test_popular_counts_likes_less_dislikes_and_fades_them():
    day = 86_400
    ratings = Interactions.from_pairs((3, 4), [1, 2, 1, 2], [1, 1, 2, 3], [5, 5, 5, 1], times=[0, np.nan, 10 * day, 0])
    data = Dataset.of(ratings)
    scores = Popular(half_life_days=10).fit(data, FitContext()).scores(data, 0)
    np.testing.assert_allclose(scores, [0, 1 + 0.05 + 0.95 / 2, 1, -0.05 - 0.95 / 2], rtol=1e-6)


def test_baseline_equals_its_formula():
    data, (users, items, _) = planted()
    predicted = Baseline(item_shrinkage=7, user_shrinkage=3).fit(data, FitContext()).predict(data, users, items, None)
    np.testing.assert_allclose(predicted, baseline_of(dense(data), 7, 3)[users, items], atol=1e-5)


@pytest.mark.parametrize(("items", "density"), [(60, 0.4), (900, 0.01)])
def test_item_knn_equals_its_formula(items, density):
    data, (users, targets, _) = planted(items=items, density=density)
    users, targets = users[:300], targets[:300]
    config, ratings = ItemKNN(neighbors=5, top_k=20), dense(data)
    centre = baseline_of(ratings, Baseline().item_shrinkage, Baseline().user_shrinkage)
    rated, residuals = (~np.isnan(ratings)).astype(float), np.nan_to_num(ratings - centre)
    unit, overlap = residuals / np.maximum(np.linalg.norm(residuals, axis=0), 1e-12), rated.T @ rated
    similarity = unit.T @ unit * overlap / (overlap + config.shrinkage)
    np.fill_diagonal(similarity, 0)
    expected = []
    for user, item in zip(users, targets, strict=True):
        nearest = [j for j in np.argsort(-similarity[item])[:20] if rated[user, j] and similarity[item, j] > 1e-6][:5]
        weights = similarity[item, nearest]
        expected.append(centre[user, item] + weights @ residuals[user, nearest] / (config.damping + weights.sum()))
    np.testing.assert_allclose(config.fit(data, FitContext(2)).predict(data, users, targets, None), expected, atol=1e-4)


@pytest.mark.parametrize("config", [BiasSVD(factors=8), SVDpp(factors=8)])
def test_threads_are_repeatable_and_as_accurate_as_one(config):
    data, held_out = planted(users=1200, items=200)
    alone, first, second = (config.fit(data, FitContext(threads)) for threads in (1, 4, 4))
    np.testing.assert_array_equal(first.user_factors, second.user_factors)
    assert rmse(first, data, held_out) == pytest.approx(rmse(alone, data, held_out), abs=0.01)
    assert rmse(first, data, held_out) < 0.3


def test_divergence_is_retried_at_a_lower_rate():
    data, held_out = planted()
    assert rmse(BiasSVD(learning_rate=1.0).fit(data, FitContext()), data, held_out) < 0.5
