"""Uploads that are abandoned, and imports whose process dies."""

import os
import signal
from http.client import HTTPConnection

from tests.support.server import ADMIN_KEY, eventually

FILE = b"user_id,item_id,rating\nann,dune,4\n"


def imports_die():
    from app.files.importing import apply
    from app.jobs import worker

    apply.apply = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
    worker._PAUSE_SECONDS = 0


def test_an_abandoned_upload_leaves_nothing(serve):
    server = serve(forked=True)
    connection = HTTPConnection("127.0.0.1", server.port, timeout=120)
    headers = {"X-API-Key": ADMIN_KEY, "Content-Length": str(len(FILE))}
    connection.request("POST", "/admin/import/ratings", FILE[:10], headers)
    [folder] = eventually(lambda: list(server.data_dir.glob("scratch/*")))
    connection.close()
    eventually(lambda: not folder.exists())
    assert server.call("GET", "/admin/jobs")["jobs"] == []


def test_an_import_that_keeps_dying_fails_and_holds_back_no_retrain(serve):
    server = serve(forked=imports_die, retrain_every="1s", models="baseline")
    job = server.post("/admin/import/ratings?wait=true", content=FILE).json()
    assert job["status"] == "failed" and "SIGKILL" in job["error"]
    server.call("POST", "/ratings", {"user_id": "ann", "item_id": "dune", "rating": 4})
    eventually(lambda: server.call("GET", "/health/ready")["model_version"])
