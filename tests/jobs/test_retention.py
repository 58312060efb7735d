import time

from app.data.fields import DAY, now
from app.jobs import retention
from app.jobs.scheduler import Scheduler
from app.store import events, ratings, state
from app.store.feeds import interactions


def stored_items(database):
    return [each.item_id for each in database.read(events.page, "ann", 0, 100)]


def test_only_events_older_than_the_setting_are_deleted(settings, database, monkeypatch):
    monkeypatch.setattr(retention, "_EVENTS_AT_ONCE", 2)
    ages = {"a": 31, "b": 29, "c": 400, "d": 32, "e": 0}
    rows = [{"user_id": "ann", "item_id": item, "timestamp": now() - days * DAY} for item, days in ages.items()]
    database.write(ratings.post, [[rows[2] | {"rating": 4}]])
    database.write(events.add, [row | {"type": "view"} for row in (*rows, {"user_id": "ann", "item_id": "undated"})])
    before = database.read(state.get).sequence

    scheduler = Scheduler(database, None, settings.model_copy(update={"keep_events_days": 30}))
    scheduler.start()
    deadline = time.monotonic() + 20
    while len(stored_items(database)) > 3 and time.monotonic() < deadline:
        time.sleep(0.02)
    scheduler.stop()
    assert stored_items(database) == ["b", "e", "undated"]
    assert len(database.read(interactions.dataset).ratings) == 1
    assert database.read(state.get).sequence > before  # so lists follow, and a retrain is due
