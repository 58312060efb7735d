import numpy as np
import pytest

from app.data.event_log import no_events
from app.data.sparse import Interactions
from app.models.blends.list_blend import ListRecipe
from app.models.blends.list_signals import ITEM_TRAITS, PROFILES, USER_TRAITS
from app.models.context import FitContext
from app.snapshots.codec import Encoder, decode
from tests.support.histories import episodes, from_rows, scattered, top
from tests.support.samples import START, checkerboard

CONTEXT = FitContext()


@pytest.fixture(scope="module")
def fitted():
    """With every model, and coefficients that differ for every signal and trait."""
    data = scattered()
    blend = ListRecipe(neighbors=True).fit(data, CONTEXT)
    noise = np.random.default_rng(0).normal(0, 0.3, blend.coefficients.shape).astype(np.float32)
    return data, blend.reweighed(data, blend.coefficients + noise)


def parts(data, blend, user):
    """The personal part of the user's scores and the part from item traits, by the formula."""
    feedback = data.feedback
    weights = dict(
        zip(blend.names, blend.signals.user_traits(feedback)[user] @ blend.coefficients * blend.units, strict=True)
    )
    sums = weights["ials"] * blend.ials.item_factors @ blend.ials.user_factors[user]
    for name, table in blend.tables.items():
        for profile, inputs in zip(PROFILES, blend.signals.profiles(feedback), strict=True):
            sums += weights[f"{name}.{profile}"] * (feedback.matrix(inputs) @ table.matrix()).toarray()[user]
    personal = np.exp(weights["log_gain"]) * np.sign(sums) * 4 * ((1 + np.abs(sums)) ** 0.25 - 1)
    return personal, np.array([weights[name] for name in ITEM_TRAITS]) @ blend.signals.item_traits


def newcomer(data, items, rating=5, time=START + 10**8):
    ratings = Interactions.from_pairs(
        (1, data.n_items), [0] * len(items), items, [rating] * len(items), times=time + np.arange(len(items))
    )
    return data.with_users(ratings, no_events(1, data.n_items), {})


@pytest.mark.parametrize("user", [1, 2, 3, 4])
def test_scores_and_explanations_follow_the_formula(fitted, user):
    data, blend = fitted
    personal, from_traits = parts(data, blend, user)
    np.testing.assert_allclose(blend.scores(data, user)[1:], (personal + from_traits)[1:], atol=1e-3)
    items = np.array([9, 2, 14], np.int32)
    np.testing.assert_allclose(blend.explain(data, user, items)[1].sum(axis=1), personal[items], atol=1e-3)


def test_a_stored_blend_scores_the_same(fitted):
    data, blend = fitted
    encoder = Encoder()
    restored = decode(encoder.encode(blend), encoder.arrays.__getitem__)
    np.testing.assert_array_equal(restored.scores(data, 1), blend.scores(data, 1))


def test_an_item_that_nobody_used_is_left_to_the_fallbacks():
    data = from_rows(episodes(), n_items=63)
    assert np.flatnonzero(ListRecipe().fit(data, CONTEXT).scores(data, 1) == -np.inf).tolist() == [0, 61, 62]


def test_a_newcomers_list_follows_their_latest_items():
    data = from_rows(episodes())
    blend = ListRecipe().fit(data, CONTEXT)
    for items in [30], [10, 11, 12]:
        fresh = newcomer(data, items)
        assert items[-1] + 1 in top(blend.fold_in(fresh), fresh, 0, 2)


def test_likes_and_not_mere_ratings_decide_the_list():
    rows = [(int(r["user_id"][1:]) + 1, int(r["item_id"][1:]) + 1, r["rating"], r["timestamp"]) for r in checkerboard()]
    data = from_rows(rows)
    blend = ListRecipe().fit(data, CONTEXT)
    for user in range(1, data.n_users):
        assert [item % 2 for item in top(blend, data, user, 2)] == [user % 2] * 2


def test_of_two_equally_used_items_the_one_used_lately_ranks_higher():
    old = [(user, 61, 5, START - 10**6) for user in range(301, 321)]
    new = [(user, 62, 5, START + 2 * 10**7) for user in range(321, 341)]
    data = from_rows([*episodes(), *old, *new])
    scores = ListRecipe().fit(data, CONTEXT).scores(data, 1)
    assert scores[62] > scores[61] + 1


def test_staleness_counts_from_the_training_data_and_stays_within_its_range():
    data = from_rows(episodes())
    signals, column = ListRecipe(ials=None).fit(data, CONTEXT).signals, USER_TRAITS.index("staleness")
    ancient, midway, today, undated = (
        signals.user_traits(newcomer(data, [1], time=time).feedback)[0, column]
        for time in (0, START + 5 * 10**6, START + 10**9, np.nan)
    )
    assert (ancient, midway, today, undated) == pytest.approx((0.5, 0, -0.5, 0), abs=0.1)
    assert ancient <= signals.user_traits(data.feedback)[:, column].max()


def test_co_occurrence_reaches_items_outside_the_head():
    rare = [(user, item, 5, START) for user in (301, 302) for item in (61, 62)]
    data = from_rows([*episodes(), *rare, (303, 61, 5, START)])
    usual = ListRecipe()
    heads = {name: getattr(usual, name).model_copy(update={"items": 60}) for name in ("ease", "next_item")}
    blend = ListRecipe(**heads, ials=None, neighbors=True).fit(data, CONTEXT)
    assert top(blend, data, 303, 1) == [62]
    assert np.argmax(blend.similar(61)) == 62
