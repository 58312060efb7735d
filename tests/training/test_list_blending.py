import json

import numpy as np
import pytest

from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.models.blends.list_blend import ListRecipe
from app.models.context import FitContext
from app.training.list_blending import choose_models, learn_recipe
from app.training.list_weights import draw_cases, learn_weights, loss
from tests.support.histories import episodes, from_rows, listeners, top
from tests.support.samples import START

CONTEXT = FitContext()
PLENTY = 1e3, 1e10


@pytest.fixture(scope="module")
def series():
    """Against what the usual weights expect, these viewers go back to the episode before their first."""
    rows = episodes(users=400, items=200)
    held = from_rows([(user, (item - 2) % 200 + 1, 5, np.nan) for user, item, _, _ in rows[::8]], 201).feedback
    train = from_rows(rows)
    return train, held, learn_recipe(train, [held], CONTEXT, *PLENTY)


def long_tail(items, entries=400_000):
    random = np.random.default_rng(0)
    keys = np.unique(random.integers(1, 50_000, entries) * items + (items ** random.random(entries)).astype(int))
    times = START + random.integers(10**7, size=len(keys))
    return Dataset.of(
        Interactions.from_pairs((50_000, items), *np.divmod(keys, items), np.ones(len(keys)), times=times)
    )


def hits(blend, train, held, users):
    return np.mean([top(blend, train, user, 1) == held.columns[held.span(user)].tolist() for user in users])


def test_the_gradient_is_that_of_the_loss(series):
    train, held, learnt = series
    cases, start = draw_cases(learnt.blend, train, [held]), ListRecipe().coefficients(learnt.blend.names)
    gradient = loss(start, cases)[1]
    for direction in np.random.default_rng(0).normal(0, 0.002, (5, *start.shape)).astype(np.float32):
        change = loss(start + direction, cases)[0] - loss(start - direction, cases)[0]
        assert change / 2 == pytest.approx((gradient * direction).sum(), rel=0.02, abs=1e-3)


def test_weights_learnt_on_some_users_improve_the_lists_of_others(series):
    train, held, learnt = series
    usual = learnt.blend.reweighed(train, ListRecipe().coefficients(learnt.blend.names))
    from_half = learn_weights(usual, train, [held.select(held.rows() <= 200)])
    others = range(201, 401)
    assert hits(from_half, train, held, others) > hits(usual, train, held, others) + 0.5


def test_with_nothing_held_out_the_weights_are_the_usual_ones(series):
    train, held, _ = series
    blend = learn_recipe(train, [held.select(held.values < 0)], CONTEXT, *PLENTY).blend
    np.testing.assert_array_equal(blend.coefficients, ListRecipe().coefficients(blend.names))


def test_the_recipe_as_json_fits_the_same_blend(series):
    train, _, learnt = series
    recipe = ListRecipe.model_validate(json.loads(learnt.recipe.model_dump_json()), strict=False)
    np.testing.assert_array_equal(recipe.fit(train, CONTEXT).scores(train, 1), learnt.blend.scores(train, 1))


def test_undated_data_is_not_searched_for_an_order():
    recipe, left_out = choose_models(listeners(), *PLENTY)
    assert recipe.next_item is None
    assert list(left_out) == ["next_item", "graph"]


def test_a_tighter_budget_shrinks_the_heads_and_then_drops_models():
    data = long_tail(30_000)
    full, left_out = choose_models(data, *PLENTY)
    assert full.neighbors
    assert not left_out
    for budget in (full.cost(data).cpu_seconds / 2, 1e10), (1e3, full.cost(data).bytes / 2):
        smaller, left_out = choose_models(data, *budget)
        assert smaller.ease.items < full.ease.items
        assert np.less_equal(smaller.cost(data), budget).all()
        assert not left_out
    least, left_out = choose_models(data, 0, 0)
    assert set(left_out) == {"ials", "ease", "next_item", "graph"}
    assert list(least.fit(data, CONTEXT).tables) == ["neighbors"]


def test_a_million_items_fit_in_a_small_budget():
    data = long_tail(1_000_000)
    recipe, left_out = choose_models(data, 2, 1e9)
    assert list(left_out) == ["ials"]
    assert len(top(recipe.fit(data, CONTEXT), data, 1, 10)) == 10


@pytest.mark.parametrize(("returning", "expected"), [(300, 150), (100, 150), (10, 30)])
def test_the_last_stretch_has_a_fixed_say_unless_its_users_are_few(series, returning, expected):
    train, held, learnt = series
    users = held.rows()
    parts = [held.select(users <= 100), held.select((users > 100) & (users <= 100 + returning))]
    gains = draw_cases(learnt.blend, train, parts).gains
    assert (gains[:100].sum(), gains[100:].sum()) == pytest.approx((100, expected))
