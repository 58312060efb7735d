import itertools
import random

import numpy as np
import pytest

from app.config import Scale
from app.data.records import RatingColumns
from app.errors import ConfigurationError, InvalidInput
from app.store import events, items, ratings, state, users
from app.store.feeds import changes, interactions
from tests.support import stored_histories


def put(database, *rows):
    """Rows are (user, item, rating, timestamp, weight)."""
    database.write(ratings.upsert, RatingColumns(*map(list, zip(*rows, strict=True))))


def held(database, user="ann"):
    return [row[1:5] for row in database.read(ratings.page, user, 0, 100)]


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("first", "second", "winner"), [(1, 2, 2), (2, 1, 1), (1, 1, 2), (1, None, 1), (None, 1, 2), (None, None, 2)]
)
def test_newest_rating_wins_then_the_later_arrival(database, together, first, second, winner):
    rows = [("ann", "a", 1.0, first, None), ("ann", "a", 2.0, second, None)]
    for batch in [rows] if together else [rows[:1], rows[1:]]:
        put(database, *batch)
    assert [rating for _, rating, _, _ in held(database)] == [winner]


def test_a_weight_stays_until_another_is_given(database):
    put(database, ("ann", "a", 1.0, 1, 2.5))
    put(database, ("ann", "a", 0.0, 2, None))
    assert held(database) == [("a", 0.0, 2, 2.5)]


def test_a_repeat_changes_nothing(database):
    rows = ("ann", "a", 1.0, 1, None), ("bob", "a", 1.0, None, 2.0)
    put(database, *rows)
    before = database.read(state.get)
    put(database, *rows)
    assert database.read(state.get) == before


def test_a_failed_transaction_stores_nothing(database):
    with pytest.raises(InvalidInput, match="row 2"), database.writing() as transaction:
        users.upsert(transaction, [{"user_id": "cy"}])
        ratings.upsert(transaction, RatingColumns(["ann", "bob"], ["a", "b"], [1.0, 6.0], [1, 1], [None, None]))
    assert database.read(state.counts) == (0, 0, 0, 0)


def test_the_scale_may_change_while_the_ratings_fit(database):
    put(database, ("ann", "a", 4.0, 1, None))
    database.write(state.set_scale, Scale(1, 10))
    put(database, ("ann", "b", 10.0, 1, None))
    with pytest.raises(ConfigurationError, match="4 to 10"):
        database.write(state.set_scale, Scale(0, 5))


def test_the_change_log_names_only_what_changed(database):
    put(database, ("ann", "a", 4.0, 1, None), ("bob", "a", 4.0, 1, None))
    mark = database.look_up(changes.since(changes.Cursor())).cursor
    put(database, ("bob", "a", 2.0, 2, None), ("bob", "b", 2.0, 2, None))
    found = database.look_up(changes.since(mark))
    assert ([user[2] for user in found.users], [item[2] for item in found.items]) == (["bob"], ["b"])


@pytest.mark.parametrize("seed", range(4))
def test_a_new_reader_misses_no_write_that_lands_between_its_pages(database, monkeypatch, seed):
    monkeypatch.setattr(changes, "PAGE_ROWS", 3)
    chance, held, cursor = random.Random(seed), set(), changes.Cursor()
    put(database, *((f"u{n}", f"i{n}", 3.0, 0, None) for n in range(9 + seed)))
    for turn in itertools.count(1):
        page = database.look_up(changes.since(cursor))
        held |= {(id_, changed) for changed, _, id_, *_ in (*page.users, *page.items)}
        if page.last:
            break
        cursor = page.cursor
        if turn < 8:
            put(database, *((f"u{n}", "i0", 4.0, turn, None) for n in chance.sample(range(15), 4)))
            database.write(items.upsert, [{"item_id": f"i{chance.randrange(15)}", "title": str(turn)}])
    stored = "SELECT user_id, changed FROM users UNION ALL SELECT item_id, changed FROM items"
    assert turn > 3 and held.issuperset(database.read(lambda read: read.sql(stored).fetchall()))


def test_the_dataset_holds_zeros_times_events_and_features(database):
    put(database, ("ann", "a", 0.0, 5000, None), ("bob", "b", 4.0, None, 3.0), ("ann", "b", 2.0, 1000, None))
    play = {"user_id": "cy", "item_id": "a", "type": "play"}
    database.write(events.add, [play | {"weight": 2.0}, play | {"timestamp": 9000}, play | {"timestamp": 9000}])
    database.write(items.upsert, [{"item_id": item, "categories": ["jazz"], "text": item} for item in "abc"])
    data = database.read(interactions.dataset, with_texts=True)
    assert data.ratings.indptr.tolist() == [0, 0, 2, 3, 3]
    assert (data.ratings.values.tolist(), data.ratings.weights.tolist()) == ([0, 2, 4], [1, 1, 3])
    np.testing.assert_array_equal(data.ratings.times, [5, 1, np.nan])
    assert (data.events.rows().tolist(), data.events.values.tolist(), data.events.times.tolist()) == ([3], [3], [9])
    assert data.item_features.rows.row_counts.tolist() == [0, 1, 1, 1]
    assert (data.texts, data.liked_from, data.pairs.values.tolist()) == (("", "a", "b", "c"), 3, [-1, 0, 1, 1])

    some = stored_histories.read(database, [2, 3])
    assert (some.ratings.indptr.tolist(), some.log.indptr.tolist()) == ([0, 1, 1], [0, 0, 2])


def test_fractions_extremes_and_scattered_weights_come_back_whole(database):
    """Rows are stored against the order of their items, which is how PostgreSQL may return them."""
    given = [(0.1, 1e-6, 1), (3, None, None), (2.5, 1e6, 1_700_000_000_123), (1 / 3, None, 0), (4, 2, None)]
    database.write(items.upsert, [{"item_id": f"i{n}"} for n in range(len(given))])
    for n, (value, weight, timestamp) in reversed(list(enumerate(given))):
        row = RatingColumns(["ann", "bob"], [f"i{n}"] * 2, [value] * 2, [timestamp] * 2, [weight, None])
        database.write(ratings.upsert, row)
    values, weights, times = np.array(given, float).T
    whole = database.read(interactions.dataset)
    some = stored_histories.read(database, [1, 2])
    for matrix in whole.ratings, some.ratings:
        assert matrix.columns.tolist() == [1, 2, 3, 4, 5] * 2
        np.testing.assert_array_equal(matrix.values, np.float32([*values, *values]))
        np.testing.assert_array_equal(matrix.weights, np.float32([*np.nan_to_num(weights, nan=1), *[1] * 5]))
        np.testing.assert_array_equal(matrix.times, np.tile(times / 1000, 2))
