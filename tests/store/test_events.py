import asyncio
import itertools

import pytest

from app.data.event_types import TypeSetting, resolve
from app.serving.writer import GroupWriter
from app.store import bulk_loads, event_types, events, loads, ratings, state, users

VIEW = {"user_id": "ann", "item_id": "a", "type": "view"}


def model_times(database, table):
    """How many rows the models see as dated, and how many there are."""
    query = f"SELECT count({bulk_loads.MODEL_TIME}), count(timestamp) FROM {table}"
    return database.read(lambda transaction: tuple(transaction.sql(query).fetchall()[0]))


def test_only_a_true_retry_is_dropped(database):
    dated = VIEW | {"timestamp": 5000}
    others = [{"event_id": "1"}, {"event_id": "2"}, {"weight": 2.0}, {"order_id": "o"}, {"timestamp": 6000}]
    others += [{"event_id": "1"} | each for each in ({"user_id": "bob"}, {"item_id": "b"}, {"type": "buy"})]
    assert database.write(events.add, [dated, *(dated | each for each in others)]) == 9
    retries = [dated | {"value": 3.0}, VIEW | {"event_id": "1", "weight": 7.0}, dated | {"order_id": "o"}]
    assert database.write(events.add, retries) == 0
    assert database.write(events.add, [VIEW, VIEW]) == 2


def test_each_request_of_a_group_commit_learns_its_own_count(database):
    async def send(writer, *requests):
        return await asyncio.gather(*map(writer.write, requests))

    one, two, three = (VIEW | {"event_id": id_} for id_ in "123")
    writer = GroupWriter(database, events.post)
    assert asyncio.run(send(writer, [one], [one, two, two], [], [VIEW, three])) == [1, 1, 0, 2]
    assert asyncio.run(send(writer, [one], [two])) == [0, 0]
    assert asyncio.run(send(writer, [VIEW], [VIEW, VIEW])) == [1, 2]
    new, old = ({"user_id": "ann", "item_id": "a", "rating": 3.0, "timestamp": time} for time in (2000, 1000))
    assert asyncio.run(send(GroupWriter(database, ratings.post), [new], [old], [new | {"rating": 4.0}])) == [1, 0, 1]


def test_writes_gather_while_the_worker_is_busy_but_not_for_ever(database, monkeypatch):
    groups, clock = [], [0.0]
    monkeypatch.setattr("app.serving.writer.monotonic", lambda: clock[0])
    writer = GroupWriter(database, lambda _, requests: groups.append(len(requests)) or len(requests))

    async def busy():
        sent = []
        await writer.write([VIEW])  # while idle
        for _ in range(40):  # each turn of the loop takes a millisecond, and brings a write
            sent.append(asyncio.create_task(writer.write([VIEW])))
            clock[0] += 0.001
            await asyncio.sleep(0)
        await asyncio.gather(*sent)

    asyncio.run(busy())
    assert groups[0] == 1 and 10 <= groups[1] <= 15 and sum(groups) == 41


@pytest.mark.parametrize(("table", "post"), [("events", events.post), ("ratings", ratings.post)])
def test_an_undated_load_has_no_times_for_models_and_a_live_site_has(database, table, post, monkeypatch):
    numbers = itertools.count()

    def rows(count):
        return [VIEW | {"item_id": str(next(numbers)), "rating": 3.0} for _ in range(count)]

    database.write(post, [rows(1) for _ in range(150)])  # single requests that share a commit
    database.write(post, [[*rows(100), rows(1)[0] | {"timestamp": 5000}], rows(2)])
    assert model_times(database, table) == (153, 253)

    monkeypatch.setattr(bulk_loads, "FEED_HOURS", 1)
    for hour in (1, 2):
        monkeypatch.setattr("app.store.engine.transaction.now", lambda hour=hour: hour * 3_600_000)
        database.write(post, [rows(100)])
    assert model_times(database, table) == (253, 453)  # batches that go on arriving are a feed


def test_settings_and_deletions_enter_their_users_in_the_change_log(database):
    def changed_by(change, *arguments):
        before = database.read(state.get).sequence
        database.write(change, *arguments)
        query = "SELECT user_id FROM users WHERE changed > ? AND changed <= (SELECT sequence FROM state)"
        return database.read(lambda transaction: [id_ for (id_,) in transaction.sql(query, before)])

    database.write(events.add, [VIEW, VIEW | {"user_id": "bob", "type": "buy"}])
    assert changed_by(event_types.put, "buy", TypeSetting(hides="never")) == ["bob"]
    assert changed_by(event_types.put, "buy", TypeSetting(hides="never")) == []
    assert changed_by(event_types.put, "buy", TypeSetting()) == ["bob"]
    assert changed_by(users.replace, "ann", {"ignored": True}) == ["ann"]
    assert changed_by(events.delete, "ann", {"type": "view"}) == ["ann"]


@pytest.mark.parametrize(
    ("names", "rules"),
    [
        ("DISLIKE Not-Interested notInterested THUMBSDOWN hide track_skipped", ("negative", "always", False)),
        ("return Refund order.refunded", ("negative", "always", True)),
        ("impression Item_Impression", ("ignored", "never", False)),
        ("view like unhide return_visit skip_intro undo_dislike 購入", ("positive", "always", False)),
    ],
)
def test_a_types_default_comes_from_its_name(names, rules):
    assert {resolve(name) for name in names.split()} == {rules}


def test_rows_that_come_between_the_scan_for_a_load_and_its_deletion_go_too(database):
    database.write(events.add, [VIEW | {"user_id": "ann"}])
    load = loads.Load("events", 0, 2**50)
    found = database.read(loads.scan, load)
    database.write(events.add, [VIEW | {"user_id": "bob"}])
    assert database.write(loads.delete, load, found) == 2
