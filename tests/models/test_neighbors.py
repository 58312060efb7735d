"""The neighbour models against published values and their formulas in plain NumPy."""

import tracemalloc

import numpy as np
import pytest

from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.models.baselines.baseline import Baseline
from app.models.context import FitContext
from app.models.neighbors import similarity
from app.models.neighbors.item_knn import ItemKNN
from app.models.neighbors.slope_one import SlopeOne
from app.models.neighbors.user_knn import UserKNN
from tests.support.samples import dataset, planted

_ = None
KEN, LEE, MEG, NAN = 1, 2, 3, 4
GROUPLENS = [(1, 5, _, 2, 4, _), (4, 2, _, 5, 1, 2), (2, 4, 3, _, _, 5), (2, 4, _, 5, 1, _)]
AS_PUBLISHED = {"shrinkage": 0, "damping": 0, "negative_neighbors": True}
DENSE_AND_SPARSE = pytest.mark.parametrize(("users", "items", "density"), [(60, 40, 0.4), (300, 300, 0.025)])


def written(rows):
    return dataset([(u, i, r) for u, row in enumerate(rows, 1) for i, r in enumerate(row, 1) if r is not None])


def predicted(scorer, data, users, items):
    users, items = np.array(users, np.int32, ndmin=1), np.array(items, np.int32, ndmin=1)
    return scorer.predict(data, users, items, np.full(len(users), np.nan))


def dense(data):
    ratings = np.full((data.n_users, data.n_items), np.nan)
    ratings[data.ratings.rows(), data.ratings.columns] = data.ratings.values
    return ratings


def row_means(ratings):
    return (np.nansum(ratings, axis=1) / np.maximum((~np.isnan(ratings)).sum(axis=1), 1))[:, None]


def co_rated(x, y, centred, shrinkage):
    """The shrunk cosine over the cells that both have, and y's mean there."""
    both = ~np.isnan(x + y)
    x, y, n = x[both], y[both], both.sum()
    mean = y.mean() if n else 0
    x, y = (x - x.mean(), y - mean) if centred and n else (x, y)
    return (x @ y / np.sqrt((x @ x) * (y @ y)) * n / (n + shrinkage) if min(x @ x, y @ y) > 1e-6 else 0), mean


def assert_mostly_close(actual, expected):
    """Single precision may rank two all but equal neighbours the other way round."""
    assert np.mean(np.abs(actual - np.array(expected)) < 1e-3) > 0.97


@pytest.mark.parametrize(("centring", "expected"), [("co_rated", [4.5556, 3.875]), ("means", [4.1709, 3.5810])])
def test_user_knn_gives_the_grouplens_predictions(centring, expected):
    data = written(GROUPLENS)
    scorer = UserKNN(centring=centring, **AS_PUBLISHED).fit(data, FitContext())
    np.testing.assert_allclose(predicted(scorer, data, [KEN, NAN], [6, 6]), expected, atol=1e-4)
    np.testing.assert_allclose(scorer.fold_in(data.only(KEN)).scores(data.only(KEN), 0)[6], expected[0], atol=1e-4)


def test_ken_correlates_as_in_the_grouplens_paper():
    table = UserKNN(centring="co_rated", **AS_PUBLISHED).fit(written(GROUPLENS), FitContext()).table
    np.testing.assert_allclose(table.matrix().toarray()[KEN, [LEE, MEG, NAN]], [-0.8, 1, 0], atol=1e-6)


def test_an_erased_user_is_nobodys_neighbour():
    data = written(GROUPLENS)
    scorer = UserKNN(centring="co_rated", **AS_PUBLISHED).fit(data, FitContext()).without(np.array([LEE], np.int32))
    from_meg_alone = 3 + (5 - 3)
    assert predicted(scorer, data, KEN, 6) == pytest.approx(from_meg_alone)
    assert scorer.fold_in(data.only(KEN)).scores(data.only(KEN), 0)[6] == pytest.approx(from_meg_alone)


def test_slope_one_gives_the_papers_prediction():
    data = written([(5, 3, 2), (3, 4, _), (_, 2, 5)])
    assert predicted(SlopeOne().fit(data, FitContext()), data, 3, 1) == pytest.approx(13 / 3)


@DENSE_AND_SPARSE
def test_slope_one_equals_its_formula(users, items, density):
    data = planted(users, items, density)[0]
    ratings, user, every = dense(data), 5, np.arange(data.n_items, dtype=np.int32)
    own = np.flatnonzero(~np.isnan(ratings[user]))
    gaps = ratings[:, :, None] - ratings[:, None, own]
    gaps[:, own, np.arange(len(own))] = np.nan
    counts = (~np.isnan(gaps)).sum(axis=0)
    known = counts.any(axis=1)
    expected = (np.nansum(gaps, axis=0).sum(axis=1) + counts @ ratings[user, own])[known] / counts.sum(axis=1)[known]
    scorer = SlopeOne(shrinkage=0).fit(data, FitContext(2))
    np.testing.assert_allclose(predicted(scorer, data, [user] * len(every), every)[known], expected, atol=1e-4)
    np.testing.assert_allclose(scorer.scores(data, user)[known], expected, atol=1e-4)


@pytest.mark.parametrize("config", [SlopeOne(), ItemKNN()])
def test_an_explanation_adds_up_to_the_distance_from_the_baseline(config):
    data, items = planted(100, 100, 0.1)[0], np.arange(1, 30, dtype=np.int32)
    scorer, baseline = config.fit(data, FitContext()), Baseline().fit(data, FitContext())
    moved = predicted(scorer, data, [3] * 29, items) - predicted(baseline, data, [3] * 29, items)
    assert moved.any()
    np.testing.assert_allclose(scorer.explain_rating(data, 3, items)[1].sum(axis=1), moved, atol=1e-4)


@DENSE_AND_SPARSE
@pytest.mark.parametrize("centring", ["baseline", "means", "co_rated"])
def test_user_knn_equals_its_formula(users, items, density, centring):
    data = planted(users, items, density)[0]
    config = UserKNN(neighbors=4, top_k=15, centring=centring, negative_neighbors=centring == "means")
    ratings, baseline = dense(data), Baseline().fit(data, FitContext())
    centre = baseline.item_bias + baseline.user_bias[:, None] if centring == "baseline" else row_means(ratings)
    residuals, scorer, every = ratings - centre, config.fit(data, FitContext(2)), np.arange(data.n_items)
    for user in (1, 2, 3):
        found = np.array(
            [co_rated(residuals[user], row, centring == "co_rated", config.shrinkage) for row in residuals]
        )
        found[user] = 0
        rho, means = found[:, 0], found[:, 1] * (centring == "co_rated")
        strength = np.abs(rho) if config.negative_neighbors else rho
        scorer_order = scorer.table.only(user).columns  # decides ties, which sparse data has plenty of
        np.testing.assert_allclose(strength[scorer_order], np.sort(strength[strength > 1e-6])[::-1][:15], atol=1e-5)
        expected = np.broadcast_to(centre[user], data.n_items).copy()
        for item in every:
            v = [peer for peer in scorer_order if not np.isnan(ratings[peer, item])][:4]
            expected[item] += rho[v] @ (residuals[v, item] - means[v]) / (config.damping + np.abs(rho[v]).sum())
        np.testing.assert_allclose(predicted(scorer, data, [user] * len(every), every), expected, atol=1e-3)
        np.testing.assert_allclose(scorer.scores(data, user), expected, atol=1e-3)


@pytest.mark.parametrize("measure", ["pearson", "cosine", "adjusted_cosine"])
def test_item_knn_equals_sarwars_formulas(measure):
    data, (users, items, _) = planted(80, 30)
    ratings = dense(data)
    vectors = {"pearson": ratings, "cosine": ratings, "adjusted_cosine": ratings - row_means(ratings)}[measure].T
    vectors = np.nan_to_num(vectors) if measure == "cosine" else vectors
    rho = np.array([[co_rated(x, y, measure == "pearson", 0)[0] for y in vectors] for x in vectors])
    np.fill_diagonal(rho, 0)
    means, expected = row_means(ratings.T)[:, 0], []
    for user, item in zip(users, items, strict=True):
        j = [j for j in np.argsort(-rho[item]) if rho[item, j] > 1e-6 and not np.isnan(ratings[user, j])][:5]
        expected.append(means[item] + (rho[item, j] @ (ratings[user, j] - means[j]) / rho[item, j].sum() if j else 0))
    scorer = ItemKNN(similarity=measure, centring="means", neighbors=5, shrinkage=0, damping=0).fit(data, FitContext())
    assert_mostly_close(predicted(scorer, data, users, items), expected)


def test_a_table_over_its_budget_cuts_the_rows_with_least_evidence(monkeypatch):
    data = planted(400, 30, 0.2)[0]
    whole = UserKNN().fit(data, FitContext()).table
    monkeypatch.setattr(similarity, "BUDGET", (0, 20_000))
    cut = UserKNN().fit(data, FitContext()).table
    assert 10_000 < len(cut) <= 20_000 < len(whole)
    assert np.corrcoef(cut.row_counts, data.ratings.row_counts)[0, 1] > 0.9
    np.testing.assert_array_equal(cut.only(9).columns, whole.only(9).columns[: cut.row_counts[9]])


def test_an_item_that_everyone_rated_links_only_the_busiest_users(monkeypatch):
    monkeypatch.setattr(similarity, "LONGEST_COLUMN", 2)
    data = written([(5, _, _), (5, 1, _), (5, _, _), (5, _, 2)])
    table = UserKNN().fit(data, FitContext()).table
    assert set(table.only(1).columns) == {2, 4}


@pytest.mark.parametrize("config", [UserKNN(), SlopeOne(), ItemKNN()])
def test_memory_follows_the_ratings_when_users_and_items_are_many(config):
    size, random = 150_000, np.random.default_rng(0)
    users = np.arange(1, size + 1).repeat(2)
    items = 1 + random.integers(size // 2, size=len(users)) + np.resize([0, size // 2], len(users))
    data = Dataset.of(Interactions.from_pairs((size + 1, size + 1), users, items, random.integers(1, 6, len(users))))
    config.fit(planted(9, 9)[0], FitContext())  # compiling takes memory of its own
    tracemalloc.start()
    try:
        table = config.fit(data, FitContext()).table
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
    assert len(table) > size / 2
