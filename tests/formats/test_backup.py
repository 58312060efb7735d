"""A backup that release 0.1.0 wrote restores whole, on either database."""

import json
import tarfile
import time

import pytest

from app.files import backup
from app.snapshots.folder import Snapshots
from app.store import state
from tests.formats.record import ARCHIVES
from tests.formats.test_archives import check_scores, holds
from tests.support.server import eventually


@pytest.fixture
def recorded(tmp_path):
    """Ratings, events with and without times and ids, an erased user, a model, and three imports not yet stored."""
    with tarfile.open(ARCHIVES / "backup1-store0001.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    return tmp_path / "nextpick.backup"


def test_a_released_backup_restores_whole_and_answers(recorded, settings, database, database_url, serve, tmp_path):
    backup.restore(database, recorded, tmp_path, Snapshots(settings).save_copy)
    expected = json.loads((tmp_path / "expected.json").read_text())

    server = serve("--no-worker", database_url=database_url, forked=True)
    stats = server.call("GET", "/admin/stats")
    assert (stats["model_version"], stats["model_fault"], stats["rating_scale"]) == (expected["version"], None, [1, 5])
    for path, records in expected["records"].items():
        assert holds(server.call("GET", path), records), path
    check_scores(server, expected["scores"])
    assert server.get("/users/erased").status_code == 404
    repeat = {"user_id": "u1", "item_id": "i3", "type": "view", "event_id": "e1"}
    server.call("POST", "/events", repeat)
    assert server.call("GET", "/admin/stats")["events"] == stats["events"]

    serve(database_url=database_url, forked=True)
    eventually(lambda: server.get("/items/late").is_success, 30)
    after = server.call("GET", "/admin/stats")
    assert (after["ratings"] - stats["ratings"], after["events"] - stats["events"]) == (2, 3)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_slow_upload_of_the_model_does_not_time_the_restore_out(recorded, database, tmp_path):
    database.dialect.begin_write = database.dialect.begin_write.replace("'60s'", "'1s'")
    manifest = backup.restore(database, recorded, tmp_path, lambda version, folder: time.sleep(1.2))
    assert database.read(state.counts)._asdict() == manifest["counts"]
