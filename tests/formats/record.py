"""Records a store and a snapshot in today's format: `python -m tests.formats.record`.

Run it when a format is released, and never again for that format: the archives stand for what users have on disk.
"""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from app.models.registry import MODELS
from app.snapshots.format import FORMAT
from app.store.engine.schema import REVISION
from tests.support.histories import episodes
from tests.support.postgres import Cluster, find_binaries
from tests.support.samples import START, checkerboard
from tests.support.server import Server

ARCHIVES = Path(__file__).with_name("archives")
SMALL = {"factors": 4, "epochs": 4}
RECORDS = ("/users/u0/ratings", "/users/u1/events", "/users/u2", "/items?limit=100", "/admin/jobs")


def record(name, database_url, models, ratings, blends=()):
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch)
        server = Server(data, database_url=database_url, rating_scale="1..5", forked=True)
        server.timeout = None  # every kernel may have to be compiled
        try:
            _fill(server, ratings)
            job = server.retrain(models=models, force=True)
            server.call("POST", "/ratings", {"user_id": "u0", "item_id": "i0", "rating": 5, "weight": 2})
            served = [model for model, report in job["models"].items() if report["served"]]
            assert {*models, *blends} <= set(served), job["left_out"]
            expected = {"records": {path: server.call("GET", path) for path in RECORDS}}
            expected |= {"version": job["model_version"], "scores": {model: scores(server, model) for model in served}}
        finally:
            server.stop()
        (data / "expected.json").write_text(json.dumps(expected))
        if database_url:
            dump = [find_binaries() / "pg_dump", "--no-owner", "--file", data / "store.sql", database_url]
            subprocess.run(dump, check=True)
        print(shutil.make_archive(ARCHIVES / f"{name}-store{REVISION}-snapshot{FORMAT}", "xztar", data))


def scores(server, model):
    """Each item's rating, or else its score, for a user who was trained on and for one who has changed since."""
    found = {}
    for user in ("u1", "u0"):
        pairs = [{"user_id": user, "item_id": f"i{number}", "at": START + 10**7} for number in range(10)]
        reply = server.post("/predict", json={"pairs": pairs, "model": model})
        if reply.is_success:
            found |= {f"{user} {each['item_id']}": each["rating"] for each in reply.json()["predictions"]}
        else:
            listed = server.call("GET", f"/users/{user}/recommendations", model=model, n=100)["items"]
            found |= {f"{user} {each['item_id']}": each["score"] for each in listed}
    return found


def _fill(server, ratings):
    kinds = ("comedy about friends", "drama about war")
    items = [
        {"item_id": f"i{n}", "title": f"Café {n}", "text": kinds[n % 2], "categories": kinds[n % 2].split()[:1]}
        for n in range(12)
    ]
    server.call("POST", "/items", [item | {"attributes": {"year": 1990 + n}} for n, item in enumerate(items)])
    server.call("POST", "/users", {"user_id": "u2", "attributes": {"age": 30, "member": True}})
    server.call("POST", "/ratings", ratings)
    server.call("POST", "/events", {"user_id": "u1", "item_id": "i3", "type": "view", "event_id": "e1"})


def _sittings():
    """Enough for both blends to win: users watch episodes in order, and rate with a bias in each session."""
    return [
        {
            "user_id": f"u{user - 1}",
            "item_id": f"i{item - 1}",
            "rating": 5 - (user + time // 240) % 2 - item % 2,
            "timestamp": time,
        }
        for user, item, _, time in (map(int, row) for row in episodes(users=300, items=30))
    ]


if __name__ == "__main__":
    small = {
        name: {field: value for field, value in SMALL.items() if field in config.model_fields}
        for name, config in MODELS.items()
    }
    record("sqlite", None, small, checkerboard(users=24, items=12))
    cluster = Cluster()
    try:
        record("postgresql", cluster.new_database(), {"bias_svd": SMALL}, _sittings(), ("rating_blend", "list_blend"))
    finally:
        cluster.remove()
