from dataclasses import replace

import numpy as np
import pytest

from app.config import Scale
from app.data.dataset import UNKNOWN, Dataset
from app.data.features import CATEGORIES
from app.data.sparse import Interactions
from app.models.bayesian.average import ProductSum
from app.models.bayesian.bayes_mf import BayesMF
from app.models.bayesian.levels import Levels
from app.models.context import FitContext
from tests.support.samples import START, dataset, planted, rmse

DAY = 86_400


def fit(data, threads=1, **settings):
    return BayesMF(**{"factors": 7, "epochs": 60} | settings).fit(data, FitContext(threads))


def predict(scorer, data, users, items, at=np.nan):
    users, items, at = np.broadcast_arrays(np.atleast_1d(users), items, at)
    return scorer.predict(data, users.astype(np.int32), items.astype(np.int32), at.astype(np.float64))


def stars(latent_scores, random, noise=0.4):
    return np.rint(latent_scores + random.normal(0, noise, len(latent_scores))).clip(1, 5)


def pairs(users, items, density, random):
    return (each + 1 for each in np.nonzero(random.random((users, items)) < density))


def test_planted_tastes_are_found_almost_down_to_the_noise():
    data, held_out = planted()
    assert rmse(fit(data), data, held_out) < 0.26  # the noise is 0.2


def test_dates_that_mean_nothing_do_no_harm():
    data, held_out = planted()
    assert rmse(fit(data), data, held_out) < 1.03 * rmse(fit(data, drift=False), data, held_out)


def test_users_never_trained_on_are_folded_in_about_as_well_as_a_retrain():
    random = np.random.default_rng(0)
    data, (users, items, ratings) = planted(users=600)
    data = replace(data, ratings=replace(data.ratings, values=stars(data.ratings.values, random).astype(np.float32)))
    held_out = users[users > 500], items[users > 500], stars(ratings[users > 500], random)
    without = replace(data, ratings=data.ratings.select(data.ratings.rows() <= 500))
    assert rmse(fit(without).fold_in(data), data, held_out) < 1.02 * rmse(fit(data), data, held_out)


def test_threads_do_not_change_the_draws():
    data, _ = planted(users=1500)  # more than one block of ratings
    one, two = (fit(data, threads, epochs=6).scores(data, 3) for threads in (1, 2))
    np.testing.assert_allclose(one, two, atol=1e-3)


@pytest.fixture(scope="module")
def two_sessions():
    """Each user rates in two sessions a month apart: the first generously if their number is even."""
    random = np.random.default_rng(0)
    users, items = pairs(200, 60, 0.6, random)
    later = random.random(len(users)) < 0.5
    times = START + 30 * DAY * later + random.integers(600, size=len(users)).astype(float)
    ratings = stars(3 + np.where(later == users % 2, 0.8, -0.8), random)
    times[::50] = np.nan
    data = Dataset.of(Interactions.from_pairs((201, 61), users, items, ratings, times=times))
    return data, fit(data)


@pytest.mark.parametrize("folded", [False, True])
def test_a_sessions_bias_counts_at_its_time_and_fades_afterwards(two_sessions, folded):
    data, scorer = two_sessions
    scorer, even = scorer.fold_in(data) if folded else scorer, np.arange(2, 201, 2)
    first, second, far = (predict(scorer, data, even, 1, START + 300 + days * DAY).mean() for days in (0, 30, 9000))
    assert first > 3.5 and second < 2.5 and far == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize("folded", [False, True])
def test_with_no_time_a_users_last_session_counts_in_part_however_long_ago_it_was(two_sessions, folded):
    data, scorer = two_sessions
    # Someone else has rated ten years later.
    times = np.where(data.ratings.rows() == 1, START + 3650 * DAY, data.ratings.times)
    data = replace(data, ratings=replace(data.ratings, times=times))
    scorer, even, items = scorer.fold_in(data) if folded else fit(data), np.arange(2, 201, 2), np.arange(data.n_items)
    assert predict(scorer, data, even, 1, START + 30 * DAY + 300).mean() < predict(scorer, data, even, 1).mean() < 2.75
    np.testing.assert_allclose(predict(scorer, data, 4, items), scorer.scores(data, 4), 1e-5)


def test_an_unrated_item_is_not_taken_for_worse_than_the_least_rated():
    random = np.random.default_rng(0)
    quality = np.linspace(-1, 1, 61)  # the better an item, the more ratings it has: from 50 to 350
    users, items = pairs(400, 60, 0.5 + 0.38 * quality[1:], random)
    ratings = Interactions.from_pairs((401, 63), users, items, stars(3 + quality[items], random))
    data = Dataset.of(ratings, items={item: {CATEGORIES: ["xy"[item % 2]]} for item in range(1, 63)})
    scorer = fit(data)
    for item in (UNKNOWN, 61, 62):
        assert predict(scorer, data, np.arange(1, 401), item).mean() == pytest.approx(data.mean, abs=0.2)


def test_an_item_that_fell_from_favour_is_predicted_as_it_stands_now():
    random = np.random.default_rng(0)
    users, items = pairs(300, 30, 0.6, random)
    age = random.random(len(users))
    ratings = stars(3 + np.where(items % 2, 2, -2) * (0.5 - age), random)
    data = Dataset.of(Interactions.from_pairs((301, 31), users, items, ratings, times=START + age * 2000 * DAY))
    scorer = fit(data)
    assert predict(scorer, data, UNKNOWN, 1, START) > 3.5 > 2.5 > predict(scorer, data, UNKNOWN, 1)


def test_attributes_and_categories_place_users_and_items_with_no_ratings():
    random = np.random.default_rng(0)
    users, items = pairs(120, 60, 0.3, random)
    ratings = stars(np.where(users % 2 == items % 2, 4.2, 1.8), random)
    data = Dataset.of(
        Interactions.from_pairs((123, 63), users, items, ratings),
        users={user: {"team": "ab"[user % 2]} for user in range(1, 123)},
        items={item: {CATEGORIES: ["xy"[item % 2]]} for item in range(1, 63)},
    )
    trained = fit(data)
    for scorer in trained, trained.fold_in(data):
        assert predict(scorer, data, [121, 122, 1, 2, 121], [1, 2, 61, 62, 61]).min() > 3.5
        assert predict(scorer, data, [121, 122, 1, 2, 121], [2, 1, 62, 61, 62]).max() < 2.5


def test_events_place_a_user_with_no_ratings():
    random = np.random.default_rng(0)
    users, items = pairs(200, 40, 0.3, random)
    ratings = stars(np.where(users % 2 == items % 2, 4.2, 1.8), random)
    viewers, viewed = pairs(202, 40, 0.6, random)
    liked = viewers % 2 == viewed % 2
    events = Interactions.from_pairs((203, 41), viewers[liked], viewed[liked], np.ones(liked.sum()))
    data = Dataset.of(Interactions.from_pairs((203, 41), users, items, ratings), events)
    liked_ones, others = predict(fit(data), data, [201, 202, 201, 202], [1, 2, 2, 1]).reshape(2, 2)
    assert liked_ones.min() > others.max() + 1


def test_ratings_of_little_weight_count_for_little():
    data, held_out = planted()
    junk = np.arange(len(data.ratings)) % 3 == 0
    spoilt = replace(data.ratings, values=np.where(junk, 5 - data.ratings.values, data.ratings.values))
    weighed = replace(data, ratings=replace(spoilt, weights=np.where(junk, 0.001, 1).astype(np.float32)))
    assert rmse(fit(weighed), weighed, held_out) < 0.4 < 0.7 < rmse(fit(replace(data, ratings=spoilt)), data, held_out)


@pytest.mark.parametrize("rows", [[(1, 1, -7)], [(1, 1, 0), (2, 1, 0), (2, 2, 0)], [(1, 1, -10), (2, 2, 10)]])
def test_a_few_ratings_give_predictions_within_their_range(rows):
    data = dataset(rows, scale=Scale(-10, 10))
    trained, values = BayesMF().fit(data, FitContext()), data.ratings.values
    for scorer in trained, trained.fold_in(data):
        assert values.min() <= scorer.scores(data, 1).min() <= scorer.scores(data, 1).max() <= values.max()


def test_a_fine_scale_is_binned_without_losing_its_rare_end():
    ratings = np.random.default_rng(0).exponential(10, 5000).astype(np.float32)
    levels = Levels.learn(ratings, np.ones_like(ratings), 0)
    assert len(levels.values) <= 32 and (np.diff(levels.values) > 0).all()
    assert np.std(levels.values[levels.of(ratings)] - ratings) < 0.12 * ratings.std()


def test_the_sum_of_rotated_factorisations_is_the_sum_of_their_products():
    random = np.random.default_rng(0)
    left, right = random.normal(size=(30, 3)), random.normal(size=(20, 3))
    total = ProductSum(4, (np.ones(30, np.float32), np.ones(20, np.float32)))
    for _ in range(5):
        turn = np.linalg.qr(random.normal(size=(3, 3)))[0]
        total.add((left @ turn).astype(np.float32), (right @ turn).astype(np.float32))
    np.testing.assert_allclose(total.left @ total.right.T, 5 * left @ right.T, atol=0.01)
