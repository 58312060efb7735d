"""`ials`, `ease` and `next_item` against slow references, and what they share with the default list."""

from itertools import permutations, product

import numpy as np
import pytest

from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.errors import TrainingError
from app.kernels.linear.timeline import CROWD, FAINT
from app.models.blends.list_blend import ListRecipe
from app.models.context import FitContext
from app.models.factorization.ials import IALS
from app.models.linear.ease import EASE
from app.models.linear.next_item import NextItem
from tests.support.histories import episodes, from_rows, listeners, scattered, top
from tests.support.samples import START

CONTEXT = FitContext()
every_model = pytest.mark.parametrize(
    "model", [IALS(), EASE(), NextItem(), ListRecipe()], ids=lambda model: type(model).__name__
)


def ridge_without_self(gram, wanted):
    """Each column regressed on all the other items."""
    weights = np.zeros_like(gram)
    for item in range(len(gram)):
        others = np.arange(len(gram)) != item
        weights[others, item] = np.linalg.solve(gram[np.ix_(others, others)], wanted[others, item])
    return weights


def orders(feedback, user):
    """Every order of the user's dated entries that their times allow, and every order of the undated ones."""
    entries = np.arange(len(feedback))[feedback.span(user)]
    times = feedback.times[entries]
    moments = [permutations(entries[times == time]) for time in np.unique(times[~np.isnan(times)])]
    return [sum(each, ()) for each in product(*moments)], list(permutations(entries[np.isnan(times)]))


def test_ease_is_a_ridge_regression_of_each_item_on_the_others():
    data = scattered()
    x = data.feedback.matrix(np.where(data.feedback.values > 0, 1, 0.4)).toarray()
    gram = x.T @ x
    weights = ridge_without_self(gram + np.diag(3 + 0.5 * gram.diagonal()), gram)
    scorer = EASE(regularization=3, dropout=0.5).fit(data, FitContext(2))
    np.testing.assert_allclose(scorer.table.matrix().toarray(), weights, atol=1e-5)
    expected = (x @ weights)[7]  # an item that no weight reaches is left to the fallbacks
    np.testing.assert_allclose(scorer.scores(data, 7), np.where(abs(expected) > 1e-9, expected, -np.inf), atol=1e-5)


def test_next_item_averages_over_every_order_that_the_times_allow():
    data, decay = scattered(), np.exp(-1 / 4)
    feedback = data.feedback
    followers, wanted = np.zeros((2, data.n_items, data.n_items))
    recent = np.zeros((data.n_users, data.n_items))
    for user in range(1, data.n_users):
        dated, undated = orders(feedback, user)
        for possible in dated, undated:
            for order in possible:
                for earlier, later in zip(*np.triu_indices(len(order), 1), strict=True):
                    cell = feedback.columns[order[earlier]], feedback.columns[order[later]]
                    followers[cell] += decay ** (later - earlier) / len(possible)
                    wanted[cell] += decay ** (later - earlier) / len(possible) * max(feedback.values[order[later]], 0.1)
        latest = dated if dated[0] else undated
        for order in latest:
            recent[user, feedback.columns[list(order[::-1])]] += np.exp(-np.arange(len(order)) / 3) / len(latest)
    penalty = feedback.column_counts * (1.5 + 2 * FAINT / (1 - decay)) + 2
    weights = ridge_without_self(followers + followers.T + np.diag(penalty), wanted)

    scorer = NextItem(span=4, memory=3, regularization=2, dropout=0.5).fit(data, FitContext(2))
    np.testing.assert_allclose(scorer.table.matrix().toarray(), weights, atol=1e-5)
    np.testing.assert_allclose(scorer.inputs.matrix().toarray(), recent, atol=1e-5)


def test_ials_solves_the_weighted_problem_over_all_pairs():
    data = scattered()
    scorer = IALS(factors=5, epochs=200, alpha=2, regularization=0.3).fit(data, CONTEXT)
    liked = data.feedback.matrix().toarray()
    ridge = 0.3 * 3 * sum(np.sqrt(liked.sum() / liked.any(axis=axis).sum()) for axis in (0, 1))
    p, q = scorer.user_factors[:, :5], scorer.item_factors[:, :5]
    errors = (1 + 2 * liked) * (liked - p @ q.T)
    assert np.abs(p).max() > 0.1
    np.testing.assert_allclose(errors @ q, ridge * p, atol=1e-3)
    np.testing.assert_allclose(errors.T @ p, ridge * q, atol=1e-2)


def test_next_item_offers_the_next_episode_and_not_the_one_before():
    data = from_rows([*episodes(), *((201, item, 5, START + item) for item in (20, 21, 22))])
    assert top(NextItem().fit(data, CONTEXT), data, 201, 2) == [23, 24]


@pytest.mark.parametrize("time", [START, np.nan], ids=["one time", "undated"])
@pytest.mark.parametrize("model", [NextItem(), ListRecipe(ials=None)], ids=["next_item", "blend"])
def test_item_numbers_are_not_read_as_an_order(model, time):
    rows = episodes()
    data = from_rows((user, item, rating, time) for user, item, rating, _ in rows)
    mirrored = from_rows((user, 61 - item, rating, time) for user, item, rating, _ in rows)
    scores = model.fit(data, CONTEXT).scores(data, 1)[1:]
    np.testing.assert_allclose(model.fit(mirrored, CONTEXT).scores(mirrored, 1)[:0:-1], scores, rtol=1e-3, atol=1e-4)


def test_a_bulk_load_teaches_next_item_nothing():
    data = from_rows((user, item, 5, START) for user in (1, 2, 3) for item in range(1, CROWD + 2))
    assert len(NextItem().fit(data, CONTEXT).table) == 0


@pytest.mark.parametrize("model", [EASE, NextItem])
def test_tables_keep_the_strongest_weights_of_the_most_used_items(model):
    data = scattered(users=200)
    whole = model(items=8).fit(data, CONTEXT).table.matrix().toarray()
    pruned = model(items=8, top_k=3).fit(data, CONTEXT).table.matrix().toarray()
    counts, covered = data.feedback.column_counts, whole.any(axis=1)
    assert covered.sum() == 8
    assert counts[covered].min() >= counts[~covered].max()
    np.testing.assert_array_equal(pruned, whole * (np.abs(whole) >= np.sort(np.abs(whole))[:, [-3]]))


@every_model
def test_play_counts_alone_give_lists_of_the_users_own_taste(model):
    data = listeners()
    scorer = model.fit(data, CONTEXT)
    for user in range(1, 21):
        assert [item % 2 for item in top(scorer, data, user, 3)] == [user % 2] * 3
    assert all(np.argsort(-scorer.similar(6))[:5] % 2 == 0)


@every_model
def test_the_unit_of_event_weights_does_not_matter(model):
    plays, seconds = listeners(), listeners(unit=256)
    expected = model.fit(plays, CONTEXT).scores(plays, 1)
    np.testing.assert_allclose(model.fit(seconds, CONTEXT).scores(seconds, 1), expected, atol=1e-5)


@every_model
def test_a_folded_in_user_scores_as_they_did_in_training(model):
    data = scattered()
    scorer = model.fit(data, CONTEXT)
    for user in range(1, 10):
        alone = data.only(user)
        np.testing.assert_allclose(scorer.fold_in(alone).scores(alone, 0), scorer.scores(data, user), atol=1e-4)


@pytest.mark.parametrize("model", [IALS(), EASE(), NextItem()], ids=["ials", "ease", "next_item"])
def test_explanations_add_up_to_the_score(model):
    data = listeners()
    scorer = model.fit(data, CONTEXT)
    items = np.array(top(scorer, data, 3, 5), np.int32)
    own, shares = scorer.explain(data, 3, items)
    assert own.tolist() == data.events.columns[data.events.span(3)].tolist()
    np.testing.assert_allclose(shares.sum(axis=1), scorer.scores(data, 3)[items], atol=1e-4)


@every_model
@pytest.mark.parametrize(
    "rows",
    [[(1, 1, 5, START)], [(1, 1, 1, np.nan), (2, 1, 2, np.nan)], [(1, 1, 5, START), (2, 2, 5, START)]],
    ids=["one rating", "no likes", "nothing in common"],
)
def test_next_to_no_data_still_fits(model, rows):
    data = from_rows(rows)
    scorer = model.fit(data, CONTEXT)
    for scores in scorer.scores(data, 0), scorer.scores(data, 1), scorer.similar(1):
        assert (scores < np.inf).all()


def test_ials_has_no_opinion_for_a_user_who_likes_nothing():
    data = from_rows([*episodes(), (201, 5, 1, START)])
    assert top(IALS(epochs=2).fit(data, CONTEXT), data, 201, 5) == []


def test_a_singular_problem_names_the_settings_to_raise():
    users = np.arange(1, 2**20 + 1)
    twins = Interactions.from_pairs((len(users) + 1, 3), users.repeat(2), np.tile([1, 2], len(users)), [5] * 2**21)
    with pytest.raises(TrainingError, match="raise regularization or dropout"):
        EASE(regularization=0.01, dropout=0).fit(Dataset.of(twins), CONTEXT)
