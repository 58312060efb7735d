import numpy as np
import pytest

from app.data.sparse import Interactions
from app.kernels.sgd import sgd_pass, stratify
from app.kernels.simd import pad
from app.models.svdpp import implicit_inputs
from tests.support.samples import planted


def literal_pass(ratings, weights, features, p, q, user_bias, item_bias, y, rates):
    """Koren's updates, one rating at a time."""
    rate, bias_rate, y_rate, penalty, bias_penalty, y_penalty = rates
    loss = 0
    for u, i, target, weight in zip(ratings.rows(), ratings.columns, ratings.values, weights, strict=True):
        held, values = features.columns[features.span(u)], features.values[features.span(u)]
        taste, item = p[u] + values @ y[held], q[i].copy()
        error = target - user_bias[u] - item_bias[i] - taste @ item
        loss += weight * error**2
        user_bias[u] += bias_rate * (weight * error - bias_penalty * user_bias[u])
        item_bias[i] += bias_rate * (weight * error - bias_penalty * item_bias[i])
        p[u] += rate * (weight * error * item - penalty * p[u])
        q[i] += rate * (weight * error * taste - penalty * item)
        y[held] += y_rate * (weight * error * np.outer(values, item) - y_penalty * y[held])
    return loss


@pytest.mark.parametrize("factors", [3, 20, 70])
@pytest.mark.parametrize("implicit", [False, True])
def test_a_pass_equals_the_literal_updates(factors, implicit):
    data, random = planted(users=30, items=20)[0], np.random.default_rng(0)
    ratings, sizes = data.ratings, (data.n_users, data.n_items, data.n_items)
    features = implicit_inputs(data) if implicit else Interactions.from_pairs((data.n_users, 0))
    weights = random.uniform(0.5, 2, len(ratings)).astype(np.float32)
    p, q, y = (pad(random.normal(0, 0.1, (size, factors))) for size in sizes)
    parameters = p, q, np.zeros(data.n_users, np.float32), np.zeros(data.n_items, np.float32)
    rates = np.array([0.01, 0.02, 0.015, 0.05, 0.03, 0.04], np.float32)
    expected = [each.astype(np.float64) for each in (*parameters, y)]
    expected_loss = literal_pass(ratings, weights, features, *expected, rates)

    observed = ratings.columns.view(np.uint32), ratings.values, weights
    loss = sgd_pass(np.arange(data.n_users), ratings.indptr, observed, parameters, features.arrays, y, rates)
    assert loss == pytest.approx(expected_loss, rel=1e-4)
    for actual, wanted in zip((*parameters, y), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-4)


def test_strata_hold_each_rating_once_in_its_own_block():
    ratings = planted()[0].ratings
    block_of = (np.arange(ratings.n_columns) % 3).astype(np.int8)
    offsets, order = stratify(ratings.indptr, ratings.columns, block_of, 3, 1)
    assert sorted(order) == list(range(len(ratings)))
    for block in range(3):
        inside = order[offsets[block, 0] : offsets[block, -1]]
        assert set(block_of[ratings.columns[inside]]) == {block}
        np.testing.assert_array_equal(ratings.rows()[inside], np.arange(ratings.n_rows).repeat(np.diff(offsets[block])))
