import pytest

from app.data.records import RatingColumns
from app.store import events, items, ratings, users

TITLES = ["Supper Club", "Growing Up", "Upgrade", "Up in the Air (2009)", "Up, The (1999)", "Up (2009)", "UP"]


def found(database, text, offset=0, limit=10):
    return [item.title for item in database.read(items.best_matches, text, offset, limit)]


def test_exact_matches_come_first_and_then_prefixes(database):
    rows = [{"item_id": f"f{n}", "title": title} for n, title in enumerate(TITLES)]
    database.write(items.upsert, [*rows, {"item_id": "up", "title": "Its id is the text"}])
    assert found(database, "up") == ["Its id is the text", *reversed(TITLES)]
    assert found(database, "up", offset=2, limit=2) == ["Up (2009)", "Up, The (1999)"]
    database.write(users.upsert, [{"user_id": name} for name in ("amelia", "eli10", "eli1", "ELI", "eli", "bob")])
    listed = database.read(users.best_matches, "eli", 0, 10)
    assert [user.user_id for user in listed] == ["eli", "ELI", "eli1", "eli10", "amelia"]


def test_search_ignores_case_in_every_script_and_takes_marks_literally(database):
    wanted = {"война": "Война и мир", "AMÉLIE": "Amélie", "ΟΔΥΣΣΕΥΣ": "Οδυσσευς", "東京": "東京物語"}
    wanted |= {mark: f"x{mark}y" for mark in "*?[]^$.\\%_(|+{-"}
    database.write(items.upsert, [{"item_id": f"f{n}", "title": title} for n, title in enumerate(wanted.values())])
    assert {text: found(database, text) for text in wanted} == {text: [title] for text, title in wanted.items()}
    assert [item.title for item in database.read(items.page, "ВОЙНА", 0, 10)] == ["Война и мир"]


@pytest.mark.parametrize("table", [ratings, events])
def test_a_history_pages_newest_first_with_the_undated_last(database, table):
    times = {"old": 1000, "undated": None, "new": 3000, "middle": 2000}
    rows = [{"user_id": "ann", "item_id": item, "timestamp": time} for item, time in times.items()]
    database.write(ratings.upsert, RatingColumns.of([row | {"rating": 3} for row in rows]))
    database.write(events.add, [row | {"type": "view"} for row in rows])
    first = database.read(table.page, "ann", 0, 3, True)
    rest = database.read(table.page, "ann", first[-1].position, 3, True)
    assert [row.item_id for row in first + rest] == ["new", "middle", "old", "undated"]
