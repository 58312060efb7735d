"""Rows of the first format, after the migrations."""

from alembic import command
from alembic.config import Config

from app.data.records import FIRST_MARK
from app.files.importing.apply import apply
from app.store import events, jobs, staging
from app.store.engine.database import Database
from app.store.engine.migration import SCRIPTS, migrate
from tests.store.test_events import model_times

# One event with an id, as the first release staged it.
STAGED = """{"user_ids": ["ann"], "item_ids": {"values": ["a"], "rows": 1, "places": ""}, "types": ["buy"],
"event_ids": ["e1"], "timestamps": [7], "weights": [1.0], "stated": [7]}"""


def test_old_loads_are_marked_old_retries_are_known_and_a_staged_import_completes(settings):
    database = Database(settings)
    with database.transaction(database.dialect.begin_migration) as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(SCRIPTS))
        command.upgrade(config, "0001")
        run = connection.exec_driver_sql
        run("INSERT INTO users (number, user_id, changed) VALUES (1, 'ann', 0)")
        run("INSERT INTO items (number, item_id, changed) VALUES (1, 'a', 0)")
        # A load of 100 undated rows, one live write, and 100 rows with one stated time.
        times = [(5001, 5001)] * 100 + [(6001, 6001)] + [(1000, 7001)] * 100
        rated = ", ".join(f"(1, {n}, 3, {time}, {received})" for n, (time, received) in enumerate(times))
        run(f"INSERT INTO ratings (user_number, item_number, rating, timestamp, received) VALUES {rated}")
        seen = ", ".join(
            f"(1, {n + 1}, 'view', {time}, {FIRST_MARK + n if time == received else time}, 1, 'e{n}', {received})"
            for n, (time, received) in enumerate(times)
        )
        columns = "user_number, item_number, type, timestamp, stated, weight, event_id, received"
        run(f"INSERT INTO events ({columns}) VALUES {seen}")
    migrate(database)
    assert [model_times(database, table) for table in ("ratings", "events")] == [(101, 201)] * 2
    assert database.write(events.add, [{"user_id": "ann", "item_id": "a", "type": "view", "event_id": "e0"}]) == 0

    database.write(staging.put, "old", 0, [staging.Part('["ann"]', STAGED)])
    request = {"batch": "old", "kind": "events", "parts": 1}
    database.write(staging.submit, request, {"summary": {"rows": 1, "changed": None}}, ended=False)
    apply(settings, database, job := database.write(jobs.claim, jobs.IMPORT))
    assert database.read(jobs.get, job.job_id).result["summary"]["changed"] == 1
    database.close()
