"""The child that stands ready while a file is uploaded."""

import json
from http.client import HTTPConnection

import pytest

from tests.support.server import ADMIN_KEY, eventually

FILE = b"user_id,item_id,rating\nann,dune,4\n"


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("ending", ["sent", "abandoned", "its child killed"])
def test_an_upload_has_a_child_ready_and_leaves_none(replicas, ending):
    server = replicas.serve("--no-worker")
    worker = replicas.worker(data_dir=server.data_dir)
    connection = HTTPConnection("127.0.0.1", server.port, timeout=120)
    headers = {"X-API-Key": ADMIN_KEY, "Content-Length": str(len(FILE))}
    connection.request("POST", "/admin/import/ratings?wait=true", FILE[:10], headers)
    [ready] = eventually(worker.children)
    if ending == "its child killed":
        ready.kill()
    if ending != "abandoned":
        connection.send(FILE[10:])
        assert json.load(connection.getresponse())["status"] == "succeeded"
    connection.close()
    eventually(lambda: not worker.children())
    assert server.call("GET", "/admin/stats")["ratings"] == (ending != "abandoned")
