"""Rollback and the removal of a bad load, through a real server."""

import shutil
import sqlite3
from contextlib import closing

from app.data.fields import iso, now
from tests.support.samples import checkerboard
from tests.support.server import eventually

PAIR = {"user_id": "u0", "item_id": "i0"}


def test_a_rollback_survives_a_restart_and_holds_until_released(serve):
    server = serve(models="item_knn", forked=True)
    server.call("POST", "/ratings", checkerboard())
    first, second, third = (server.retrain()["model_version"] for _ in range(3))
    history = server.call("GET", "/admin/versions")
    assert [(each["version"], each["live"]) for each in history["versions"]] == [
        (third, True),
        (second, False),
        (first, False),
    ]
    newest = history["versions"][0]
    assert newest["list_change"] == 0 and newest["verdict"] and newest["models"]["item_knn"]["metrics"]["rmse"]

    assert server.post("/admin/versions/nothing/activate").status_code == 404
    shutil.rmtree(server.data_dir / "versions" / second)
    assert server.post(f"/admin/versions/{second}/activate").status_code == 409
    assert server.call("GET", "/admin/versions") == history

    assert server.call("POST", f"/admin/versions/{first}/activate")["pinned"]
    assert server.call("GET", "/predict", **PAIR)["model_version"] == first
    server.call("POST", "/ratings", {**PAIR, "rating": 5})
    server.stop()

    with closing(sqlite3.connect(server.data_dir / "nextpick.db")) as store, store:
        store.execute("UPDATE versions SET created = created - 30 * 86400000")
    server = serve(models="item_knn", forked=True)
    eventually(lambda: [path.name for path in (server.data_dir / "versions").iterdir()] == [first])
    assert "rollback holds" in server.retrain()["verdict"]
    assert server.call("GET", "/predict", **PAIR)["model_version"] == first
    assert not server.call("POST", "/admin/versions/release")["pinned"]
    assert server.retrain()["model_version"] == server.call("GET", "/predict", **PAIR)["model_version"]


def test_a_bad_load_is_taken_out_and_lists_forget_it_at_once(serve, database_url):
    server = serve(database_url=database_url, models="item_knn", forked=True)
    server.call("POST", "/ratings", checkerboard())
    began = now() + 1
    eventually(lambda: now() > began)
    server.call("POST", "/ratings", [{**PAIR, "rating": 1}, {"user_id": "u1", "item_id": "i0", "rating": 5}])
    span = {"received_from": iso(began), "received_to": iso(now())}
    server.retrain()
    assert "i0" not in server.listed("u0", n=20)

    assert server.call("DELETE", "/admin/ratings", dry_run="true", **span) == {"deleted": 2}
    assert server.call("DELETE", "/admin/ratings", **span) == {"deleted": 2}
    assert server.call("DELETE", "/admin/ratings", **span) == {"deleted": 0}
    assert server.call("GET", "/admin/stats")["ratings"] == len(checkerboard())
    assert "i0" in server.listed("u0", n=20)
    for query in ({}, {"received_from": began}, {"received_from": began, "received_to": began - 1}):
        assert server.delete("/admin/ratings", params=query).status_code == 422
