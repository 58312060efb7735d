from datetime import UTC, datetime

import pytest

from app.data.fields import DAY, now, parse_moment
from app.data.records import RatingColumns
from app.errors import ConfigurationError
from app.jobs.schedule import parse_schedule
from app.jobs.scheduler import Scheduler, take_tick
from app.store import jobs, ratings, state, versions


def firings(text, count=3):
    schedule, moment, found = parse_schedule(text), parse_moment("2024-01-01T00:00:01Z"), []  # a Monday
    for _ in range(count):
        moment = schedule(moment)
        found.append(f"{datetime.fromtimestamp(moment / 1000, UTC):%a %d %H:%M}")
    return found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("15m", ["Mon 01 00:15", "Mon 01 00:30", "Mon 01 00:45"]),
        ("0 3 * * 0", ["Sun 07 03:00", "Sun 14 03:00", "Sun 21 03:00"]),
        ("0 3 * * 7", ["Sun 07 03:00", "Sun 14 03:00", "Sun 21 03:00"]),
        ("0 3 * * FRI-SUN", ["Fri 05 03:00", "Sat 06 03:00", "Sun 07 03:00"]),
        ("0 3 * * */2", ["Tue 02 03:00", "Thu 04 03:00", "Sat 06 03:00"]),
        ("0 3 10 * 5", ["Fri 05 03:00", "Wed 10 03:00", "Fri 12 03:00"]),
        ("30 */12 * jan *", ["Mon 01 00:30", "Mon 01 12:30", "Tue 02 00:30"]),
    ],
)
def test_a_schedule_means_what_it_means_in_cron(text, expected):
    assert firings(text) == expected


@pytest.mark.parametrize("text", ["soon", "15", "0m", "61 * * * *", "* * * *", "0 0 31 2 *", "*/0 * * * *"])
def test_a_bad_schedule_names_the_setting(text):
    with pytest.raises(ConfigurationError, match="NEXTPICK_RETRAIN_EVERY"):
        parse_schedule(text)


def test_a_tick_queues_one_run_and_only_after_a_change(database):
    def queued_by(tick):
        database.write(take_tick, tick, tick + 1)
        waiting = database.read(jobs.unfinished, jobs.RETRAIN)
        for job in waiting:
            database.write(jobs.cancel, job.job_id)
        return len(waiting)

    assert queued_by(1) == 0
    database.write(ratings.upsert, RatingColumns(["ann"], ["a"], [4.0], [None], [None]))
    assert [queued_by(2), queued_by(2)] == [1, 0]
    database.write(versions.publish, "v1", database.read(state.get), {})
    assert queued_by(3) == 0
    database.write(ratings.delete, "ann", "missing")
    assert queued_by(4) == 0
    database.write(ratings.upsert, RatingColumns(["ann"], ["a"], [2.0], [None], [None]))
    assert queued_by(5) == 1


def test_the_schedule_goes_on_after_the_clock_was_a_year_ahead(settings, database, monkeypatch):
    def queued_at(moment):
        monkeypatch.setattr("app.jobs.scheduler.now", lambda: moment)
        scheduler.tick_if_due()
        waiting = database.read(jobs.unfinished, jobs.RETRAIN)
        for job in waiting:
            database.write(jobs.cancel, job.job_id)
        return len(waiting)

    database.write(ratings.upsert, RatingColumns(["ann"], ["a"], [4.0], [None], [None]))
    scheduler, start = Scheduler(database, parse_schedule("1d"), settings), now()
    assert [queued_at(start + days * DAY) for days in (365, 366, 0)] == [1, 1, 0]
    assert database.read(state.get).next_tick <= start + DAY
    assert [queued_at(start + DAY), queued_at(start + DAY)] == [1, 0]
