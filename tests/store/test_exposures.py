import asyncio

import orjson
import pytest

from app.config import Settings
from app.data.fields import DAY, now
from app.errors import Unavailable
from app.experiments.definition import Definition
from app.files.backup import back_up, restore
from app.files.export import export
from app.serving import experiments as reports
from app.serving import tracker
from app.serving.results import summarise
from app.serving.scenarios import ScenarioChoice
from app.store import events, experiments, exposures, users
from app.store.engine.migration import open_store
from app.store.feeds.outcomes import observations

ARMS = {"a": {"share": 1, "scenario": "best_sellers"}, "b": {"share": 1, "scenario": "for_you"}}
DEFINITION = Definition(scenario="for_you", arms=ARMS, metric={"type": "purchase", "measure": "value"})
START = (now() // DAY - 3) * DAY


@pytest.fixture
def experiment(database):
    return database.write(experiments.start, "test", DEFINITION, START)


def expose(database, **by_user):
    database.write(exposures.add, "test", START, {user: (START + late, arm) for user, (late, arm) in by_user.items()})


def exposed(database):
    rows = database.read(lambda reading: reading.sql("SELECT user_id, exposed, arm FROM exposures").fetchall())
    return {user: (time - START, arm) for user, time, arm in rows}


def bought(user, day, value, kind="purchase"):
    return {"user_id": user, "item_id": "dune", "type": kind, "timestamp": int(START + day * DAY), "value": value}


def test_events_count_from_each_users_first_exposure_and_earlier_ones_are_history(database, experiment):
    expose(database, ann=(DAY, 1), looker=(0, 0), robot=(0, 0))
    expose(database, ann=(2 * DAY, 1))
    database.write(users.upsert, [{"user_id": "robot", "ignored": True}])
    before = [bought("ann", -40, 1.0), bought("ann", 0.5, 2.5), bought("ann", 0.6, 50.0, "view")]
    since = [bought("ann", 1.5, 4.0), bought("ann", 2.5, 8.0), bought("ann", 2.6, 50.0, "view")]
    database.write(events.add, [*before, *since, bought("robot", 1, 99.0), bought("unexposed", 1, 99.0)])

    observed = database.read(observations, experiment)
    [ann] = observed.arms.nonzero()[0]
    assert (observed.recent.value[ann], observed.earlier.value[ann], observed.earlier_activity[ann]) == (2.5, 3.5, 3)
    days = database.read(reports.report_of, "test")["days"]
    assert [(day["arms"]["b"]["users"], day["arms"]["b"]["mean"]) for day in days[:3]] == [(0, None), (1, 4), (1, 12)]
    assert (days[-1]["arms"]["a"]["users"], days[-1]["arms"]["a"]["mean"]) == (1, 0)


@pytest.mark.parametrize("stored_first", [True, False])
def test_a_merged_user_counts_once_in_the_arm_met_first_and_an_erased_one_not_at_all(
    database, experiment, stored_first
):
    """A worker may store its exposures after another has merged or erased their users."""
    held = {"early": (1, 0), "ann": (2, 1), "bob": (3, 1), "late": (4, 0), "only": (5, 1), "gone": (6, 0)}
    if stored_first:
        expose(database, **held)
    for account, visitor in [("ann", "early"), ("bob", "late"), ("cy", "only")]:
        database.write(users.merge, account, visitor)
    database.write(users.erase, "gone")
    if not stored_first:
        expose(database, **held)
    assert exposed(database) == {"ann": (1, 0), "bob": (3, 1), "cy": (5, 1)}
    expose(database, gone=(now() + 1 - START, 0))
    assert "gone" in exposed(database)  # the id has come back, as someone new


def test_a_worker_keeps_counts_through_an_outage_in_bounded_memory(database, experiment, monkeypatch):
    def fail(*_):
        raise Unavailable("down")

    async def serve():
        worker = tracker.Tracker(database)
        with monkeypatch.context() as outage:
            outage.setattr(database, "write", fail)
            for user in range(5):
                worker.count(ScenarioChoice("for_you", "for_you", True, experiment, 1), "v1", f"u{user}")
                await worker.flush()
        await worker.flush()

    monkeypatch.setattr(tracker, "MAX_EXPOSURES", 3)
    asyncio.run(serve())
    assert set(exposed(database)) == {"u0", "u1", "u2"}
    assert database.read(summarise)["scenarios"][0]["lists"] == 5


def test_backups_and_exports_hold_an_experiment_and_its_results(database, experiment, tmp_path):
    async def serve():
        async with (worker := tracker.Tracker(database)).running():
            return worker.count(ScenarioChoice("for_you", "for_you", True, experiment, 1), "v1", "ann")

    database.write(events.post, [[bought("ann", 0, 5.0) | {"timestamp": None, "list_id": asyncio.run(serve())}]])
    back_up(database, tmp_path / "backup.zip", lambda version: None)
    restored = open_store(Settings(data_dir=tmp_path / "restored", database_url=None))
    restore(restored, tmp_path / "backup.zip", tmp_path, lambda version, folder: None)
    report, results = restored.read(reports.report_of, "test"), restored.read(summarise)
    restored.close()
    assert report["status"] == "running" and report["arms"]["b"]["mean"] == results["arms"][0]["value"] == 5

    for kind, cells in {"exposures": {"user_id": "ann"}, "lists": {"model_version": "v1", "lists": 1}}.items():
        export(database, kind, "jsonl", tmp_path / kind)
        row = orjson.loads((tmp_path / kind).read_bytes())
        assert row.items() >= ({"experiment": "test", "arm": "b"} | cells).items()
