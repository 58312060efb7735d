"""What a retrain learns for the scenarios."""

import math

import pytest

from app.models.context import FitContext
from app.ranking.tables.arrivals import Arrivals
from app.ranking.tables.orders import order_table
from app.ranking.tables.repurchases import Repurchases
from app.store import events
from app.store.feeds import interactions
from tests.data.test_feedback import DAY, store


def test_an_order_is_one_users_lines_with_one_id_or_else_one_time(database):
    lines = [("u", "1", 5), ("u", "1", 6), ("u", "2", 5), ("v", "1", 5), ("u", None, 5), ("u", None, 5), ("u", None, 6)]
    rows = [
        {"user_id": user, "item_id": str(item), "type": "purchase", "timestamp": time * 1000, "order_id": order}
        for item, (user, order, time) in enumerate(lines, 1)
    ]
    database.write(events.post, [[*rows, {"user_id": "u", "item_id": "8", "type": "view", "timestamp": 5000}]])
    table = order_table(database.read(interactions.dataset), FitContext())
    assert set(zip(table.rows().tolist(), table.columns.tolist(), strict=True)) == {(1, 2), (2, 1), (5, 6), (6, 5)}


def test_what_others_buy_again_has_more_appeal_and_their_gap():
    ink = [(user, 1, "purchase", day * DAY) for user in range(1, 30) for day in (0, 20, 40)]
    printers = [(user, 2, "purchase", 0) for user in range(1, 30)]
    learnt = Repurchases.fit(store(ink + printers))
    assert learnt.appeal[1] > 2 * learnt.appeal[2]
    assert math.exp(learnt.log_gaps[1]) == pytest.approx(20, rel=0.01)


def test_an_item_that_was_taken_up_late_is_new_whatever_its_number():
    old = [(user, item, "view", user * 5 * DAY) for user in range(1, 21) for item in (2, 4)]
    late = [(user, 1, "view", 99 * DAY + user) for user in range(1, 21)]
    arrivals = Arrivals.fit(store([*old, *late, (1, 3, "view", 100 * DAY)]))  # one view of 3 proves nothing
    assert arrivals.newest(10, 7).tolist() == [6, 5, 1, 4, 3, 2]
    assert arrivals.ranks(7).argsort()[::-1].tolist() == [6, 5, 1, 4, 3, 2, 0]
    assert arrivals.recent == 1
