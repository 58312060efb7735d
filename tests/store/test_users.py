import sqlite3

import pytest

from app.config import Settings
from app.data.records import RatingColumns
from app.store import events, ratings, state, users
from app.store.engine.migration import open_store
from tests.support.server import eventually

SECRETS = b"leaver-id", b"leaver@example.org", b"leaver-order"


@pytest.fixture
def sqlite(tmp_path):
    """A store that knows one user by an id, an attribute and an event."""
    database = open_store(Settings(data_dir=tmp_path))
    database.write(users.upsert, [{"user_id": "leaver-id", "attributes": {"mail": "leaver@example.org"}}])
    database.write(events.add, [{"user_id": "leaver-id", "item_id": "a", "type": "buy", "event_id": "leaver-order"}])
    yield database
    database.close()


def found_in(folder):
    return {secret for file in folder.iterdir() for secret in SECRETS if secret in file.read_bytes()}


def test_erasure_takes_the_user_out_of_sqlites_files(sqlite, tmp_path):
    assert found_in(tmp_path) == set(SECRETS)
    sqlite.write(users.erase, "leaver-id")
    assert not found_in(tmp_path)


def test_erasure_does_not_wait_for_a_long_read_and_clears_the_files_after_it(sqlite, tmp_path):
    with sqlite.reading() as export:
        assert users.count(export) == 1
        sqlite.write(users.erase, "leaver-id")
        assert (users.count(export), sqlite.read(users.count)) == (1, 0)
    eventually(lambda: not found_in(tmp_path), seconds=30)


@pytest.mark.parametrize("timestamp", [1000, None])
@pytest.mark.parametrize("order", [("member", "guest"), ("guest", "member")])
def test_of_two_equally_old_ratings_a_merge_keeps_the_later_arrival(database, order, timestamp):
    for arrival, user in enumerate(order, 1):
        with database.writing() as transaction:
            transaction.now = arrival
            ratings.upsert(transaction, RatingColumns([user], ["a"], [float(arrival)], [timestamp], [None]))
    database.write(users.merge, "member", "guest")
    assert [row.rating for row in database.read(ratings.page, "member", 0, 10)] == [2]


def test_a_merge_fills_in_attributes_only_up_to_the_limit(database):
    own, theirs = ({f"{prefix}{n}": n for n in range(200)} for prefix in "ab")
    database.write(users.upsert, [{"user_id": "member", "attributes": own}, {"user_id": "guest", "attributes": theirs}])
    merged = database.write(users.merge, "member", "guest").attributes
    assert len(merged) == 256 and own.items() <= merged.items()


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_an_erasure_connects_as_python_3_15_requires(database, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda path, **keywords: connect(path, **keywords))
    database.write(users.upsert, [{"user_id": "ann"}])
    database.write(users.erase, "ann")
    assert database.read(state.counts).users == 0


def test_ids_are_found_by_number_but_for_the_erased(database):
    database.write(users.upsert, [{"user_id": name} for name in ("ann", "bob", "cy")])
    database.write(users.erase, "bob")
    assert database.read(users.ids_of, [1, 2]) == {1: "ann"}
    assert database.read(users.ids_of, []) == {}
