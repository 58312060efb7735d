from datetime import UTC, datetime, timedelta

import pytest

from app.data.records import RatingColumns
from app.errors import ConfigurationError
from app.jobs.scheduler import take_tick
from app.jobs.triggers import parse_trigger
from app.store import jobs, ratings, state, versions


def firings(text, count=3):
    trigger, moment, found = parse_trigger(text), datetime(2024, 1, 1, 0, 0, 1, tzinfo=UTC), []  # a Monday
    for _ in range(count):
        moment = trigger.get_next_fire_time(None, moment)
        found.append(f"{moment:%a %d %H:%M}")
        moment += timedelta(seconds=1)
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
        parse_trigger(text)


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
