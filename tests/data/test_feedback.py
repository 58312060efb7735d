"""The feedback policy, on histories small enough to read."""

import math
import time

import numpy as np
import pytest

from app.config import Scale
from app.data.clock import newest_time
from app.data.dataset import Dataset
from app.data.event_log import EventLog, LoggedType
from app.data.event_types import TypeSetting, names_purchase
from app.data.feedback import rating_thresholds, rating_values
from app.data.sparse import Interactions
from app.data.votes import votes_of

DAY = 86_400


def store(events, ratings=(), settings=None, **options):
    """Events are (user, item, type, time[, weight]), and ratings (user, item, rating, time)."""
    rows = [*events, *ratings]
    shape = max(row[0] for row in rows) + 1, max(row[1] for row in rows) + 1
    users, items, names, times, weights = zip(*((*event, 1)[:5] for event in events), strict=True)
    distinct = sorted(set(names))
    types = [LoggedType.of(name, (settings or {}).get(name)) for name in distinct]
    log = EventLog.from_events(shape, users, items, weights, times, list(map(distinct.index, names)), types)
    columns = list(zip(*ratings, strict=True)) or [()] * 4
    return Dataset.of(Interactions.from_pairs(shape, *columns[:3], times=columns[3]), log, **options)


def value_of(data, user, item):
    span = data.pairs.span(user)
    return dict(zip(data.pairs.columns[span].tolist(), data.pairs.values[span].tolist(), strict=True)).get(item)


SHOP = [(user, item, "view", item) for user in range(2, 12) for item in range(1, 20)]
SHOP += [(user, user, "purchase", 15) for user in range(2, 12)] + [(2, 1, "purchase", 1)]


@pytest.mark.parametrize(
    ("history", "sign"),
    [
        ([("view", 1)], 1),
        ([("view", 1), ("dislike", 2)], -1),
        ([("dislike", 1), ("view", 2)], -1),
        ([("dislike", 1), ("purchase", 2)], 1),
        ([("view", 0), ("view", 1), ("purchase", 2), ("return", 3)], -1),
        ([("purchase", 1, 12), ("return", 2, 1)], 1),
        ([("purchase", 1), ("return", 2), ("purchase", 3)], 1),
        ([("return", 1)], -1),
        ([("impression", 1)], None),
    ],
)
def test_a_history_of_events_makes_an_item_liked_or_disliked(history, sign):
    value = value_of(store([*SHOP, *((1, 1, *event) for event in history)]), 1, 1)
    assert (value and np.sign(value)) == sign


@pytest.mark.parametrize(
    ("rating", "event", "sign"),
    [(1, ("view", 9), -1), (3, ("view", 9), 0), (5, ("dislike", 9), -1), (5, ("dislike", 1), 1)],
)
def test_a_rating_outranks_a_positive_event_and_an_earlier_negative_one(rating, event, sign):
    assert np.sign(value_of(store([(1, 1, *event)], [(1, 1, rating, 5)], scale=Scale(1, 5)), 1, 1)) == sign


def test_the_rarer_step_of_a_funnel_weighs_more_even_beside_years_of_it_alone():
    old_orders = [(user, item, "purchase", -item * DAY) for user in range(2, 12) for item in range(20, 90)]
    for events in (SHOP, SHOP + old_orders):
        weights = store(events).type_weights
        assert weights["view"] == 1 and 3 < weights["purchase"] <= 5


def test_a_user_who_is_folded_in_gets_the_weights_of_training():
    trained, later = store(SHOP), store([(1, 3, "purchase", 50), (1, 19, "share", 50)])
    folded = trained.with_users(later.ratings, later.log, {})
    assert folded.pairs.values.tolist() == pytest.approx([trained.type_weights["purchase"], 1])


def test_each_type_hides_its_item_for_as_long_as_it_is_set_to():
    now, settings = time.time(), {"view": TypeSetting(hides="never"), "purchase": TypeSetting(hides="30d")}
    events = [(1, "view", now), (2, "purchase", now - 31 * DAY), (3, "purchase", now - DAY), (4, "impression", now)]
    data = store([(1, *event) for event in (*events, (5, "dislike", 0), (6, "like", math.nan))], settings=settings)
    assert data.hidden_items(1).tolist() == [3, 5, 6]


@pytest.mark.parametrize(
    ("ratings", "scale", "values"),
    [
        ([1, 2, 3, 4, 5], (0, 5), [-1, -1, 0, 1, 1]),
        ([0, 0], (0, 5), [-1, -1]),
        ([1, 2], (1, 5), [-1, -1]),
        ([4, 5], (1, 5), [1, 1]),
        ([3, 4, 5], (1, 5), [0, 0, 1]),
        ([0, 1], (0, 5), [-1, 1]),
        ([-1, 1], (-10, 10), [-1, 1]),
        ([1, 1], (0, 5), [1, 1]),
    ],
)
def test_likes_follow_the_ratings_seen_unless_those_say_too_little(ratings, scale, values):
    ratings = np.float32(ratings)
    assert rating_values(ratings, rating_thresholds(ratings, Scale(*scale), None, False)).tolist() == values


def test_a_crawler_and_an_ignored_user_are_left_out_of_training():
    crawler = [(1, item, "view", 5) for item in range(1, 500)]
    data = store(SHOP + crawler, ignored=[3])
    assert np.flatnonzero(data.pairs.row_counts).tolist() == [2, *range(4, 12)]


def test_reloading_a_page_is_one_vote_a_day():
    votes = votes_of(store([(1, 1, "view", moment) for moment in (10, 20, 30, DAY + 5)]))
    assert votes.times.tolist() == [10, DAY + 5]


def test_one_stray_time_does_not_move_the_clock_but_a_few_users_do():
    latest = np.arange(20.0) * 60
    assert newest_time(np.append(latest, [1e9, np.nan])) == latest[-1]
    assert newest_time(np.append(latest, [1e9, 1e9 + 1, 1e9 + 2])) == 1e9 + 2


@pytest.mark.parametrize("name", ["purchase", "Order Completed", "orderPlaced", "PURCHASED", "buy_now"])
def test_a_finished_purchase_is_known_by_its_name(name):
    assert names_purchase(name)


@pytest.mark.parametrize("name", ["begin_checkout", "Checkout Started", "order_cancelled", "view_order", "recorder"])
def test_other_steps_of_shopping_are_no_purchases(name):
    assert not names_purchase(name)
