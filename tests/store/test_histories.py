"""Serving reads only what a user has added since training, and gets what a whole read would give."""

from dataclasses import replace

import pytest

from app.data.event_types import TypeSetting
from app.store import event_types, events, ratings, users
from app.store.feeds.histories import histories
from tests.support.stored_histories import entries, read, train

ANN, BOB = 1, 2


def event(user, item, type_="view", **more):
    return {"user_id": user, "item_id": item, "type": type_, **more}


def rate(database, user, item, rating):
    database.write(ratings.post, [[{"user_id": user, "item_id": item, "rating": rating}]])


def entries_read(database, numbers, trained):
    """Count the ratings and events that come from SQL."""
    lookup = histories(database.dialect, numbers, *trained)
    return sum(row[3] for row in database.look_up(lookup._replace(answer=list)) if row[0] < 2)


@pytest.fixture
def trained(database):
    database.write(events.add, [event("ann", f"i{n}", timestamp=1000 * n) for n in range(50)])
    database.write(events.add, [event("bob", "i0"), event("bob", "i1", "play")])
    rate(database, "ann", "i0", 1)
    return train(database)


def test_additions_alone_are_read_until_something_is_deleted(database, trained):
    database.write(events.post, [[event("ann", "new", "purchase"), event("ann", "i3", timestamp=1500)]])
    rate(database, "ann", "i0", 5)
    assert entries_read(database, [ANN], trained) == 3
    present = read(database, [ANN, BOB], trained)
    assert (present.ratings.values.tolist(), present.log.row_counts.tolist()) == ([5], [52, 2])
    assert entries(present) == entries(read(database, [ANN, BOB]))

    database.write(events.delete, "ann", {"item_id": "i7"})
    database.write(events.post, [[event("ann", "i8")]])
    assert entries_read(database, [ANN], trained) == 53
    assert entries(read(database, [ANN], trained)) == entries(read(database, [ANN]))

    later = train(database)
    database.write(events.post, [[event("ann", "i9")]])
    assert (entries_read(database, [ANN], later), entries_read(database, [ANN], trained)) == (1, 54)


def test_trained_events_follow_the_present_settings_of_their_types(database, trained):
    database.write(events.post, [[event("bob", "i2")]])
    database.write(event_types.put, "play", TypeSetting("negative", None))
    assert entries_read(database, [BOB], trained) == 1
    assert read(database, [BOB], trained).pairs.values.tolist() == [1, -1, 1]


def test_expired_events_do_not_come_back_from_the_version(database, trained):
    database.write(events.expire, 10_000, database.read(events.older_than, 10_000, 0, 100))
    database.write(events.post, [[event("ann", "i8")]])
    assert len(read(database, [ANN], trained).log) == 41


def test_a_user_whom_training_left_out_is_read_whole(database, trained):
    database.write(users.upsert, [{"user_id": "bob", "ignored": True}])
    without_bob = train(database)
    database.write(events.post, [[event("bob", "i2")]])
    assert len(read(database, [BOB], without_bob).log) == 3


def test_a_version_that_holds_only_pairs_is_not_added_to(database, trained):
    database.write(events.post, [[event("bob", "i2")]])
    as_released = replace(trained[0], event_feedback=None, numbers=None), trained[1]
    assert entries(read(database, [BOB], as_released)) == entries(read(database, [BOB]))
