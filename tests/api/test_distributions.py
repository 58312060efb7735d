import pytest

from app.api.distributions import distributions
from app.data.fields import DAY, parse_moment
from app.data.records import RatingColumns
from app.store import events, ratings


def after_storing(database, values, times):
    users = [f"u{row // 10}" for row in range(len(values))]
    items = [f"i{row % 10}" for row in range(len(values))]
    database.write(ratings.upsert, RatingColumns(users, items, values, times, [None] * len(values)))
    return database.read(distributions)


def test_an_empty_store_has_no_bars(database):
    assert database.read(distributions) == {"histogram": [], "period": "day", "timeline": [], "sampled": False}


def test_days_with_nothing_are_kept_and_undated_rows_are_not(database):
    database.write(events.add, [{"user_id": "u0", "item_id": "i0", "type": "view"}], undated=DAY)
    found = after_storing(database, [1, 4.5, 4.5, 1, 4.5], [-1, DAY, 2 * DAY - 1, None, DAY])
    assert found["histogram"] == [{"rating": 1, "count": 2}, {"rating": 4.5, "count": 3}]
    rows = [tuple(row.values()) for row in found["timeline"]]
    assert rows == [("1969-12-31", 1, 0), ("1970-01-01", 0, 0), ("1970-01-02", 3, 1)]


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize(
    ("days", "period", "first"),
    [(200, "week", "2001-03-12"), (2000, "month", "2001-03-01"), (9000, "year", "2001-01-01")],
)
def test_a_longer_span_gets_longer_periods(database, days, period, first):
    start = parse_moment("2001-03-15")
    found = after_storing(database, [3, 3], [start, start + days * DAY])
    assert (found["period"], found["timeline"][0]["start"]) == (period, first)
    assert [row["ratings"] for row in found["timeline"]] == [1, *[0] * (len(found["timeline"]) - 2), 1]


def test_a_large_store_is_sampled_and_fine_ratings_are_banded(database, monkeypatch):
    monkeypatch.setattr("app.store.feeds.overview._SAMPLE_ROWS", 200)
    found = after_storing(database, [row / 200 for row in range(1000)], [0] * 1000)
    assert found["sampled"] and len(found["histogram"]) == 20
    assert sum(bar["count"] for bar in found["histogram"]) == found["timeline"][0]["ratings"] == 1000
