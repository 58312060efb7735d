"""Raw HTTP against a real server: offers to upgrade, short bodies and stalls."""

import json
import re
import socket
import subprocess
import time

import pytest

from tests.support.server import ADMIN_KEY, Server

H2C = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABkAAQCAAAAAAIAAAAA\r\n"
STALL_SECONDS = 0.5


def short_stalls():
    from app.api import connection

    connection.STALL_SECONDS = STALL_SECONDS


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("connection"), forked=short_stalls)
    yield server
    server.stop()


def head(start, more=""):
    return f"{start} HTTP/1.1\r\nHost: localhost\r\nX-API-Key: {ADMIN_KEY}\r\n{more}\r\n".encode()


def rating(user):
    return json.dumps({"user_id": user, "item_id": "dune", "rating": 4}).encode()


def connect(server, first=b""):
    client = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    client.sendall(first)
    return client


def statuses_until_closed(client):
    with client, client.makefile("rb") as replies:
        return [int(status) for status in re.findall(rb"HTTP/1.1 (\d+)", replies.read())]


def stored(server, user):
    return len(server.call("GET", f"/users/{user}/ratings")["ratings"])


def test_curl_imports_a_file_while_offering_http2(server):
    rows = "user_id,item_id,rating\n" + "".join(f"curl,i{number},4\n" for number in range(60))
    url = f"{server.base_url}/admin/import/ratings?wait=true"
    command = ["curl", "--http2", "--noproxy", "*", "-sf", "-H", f"X-API-Key: {ADMIN_KEY}", "--data-binary", "@-", url]
    subprocess.run(command, input=rows, text=True, check=True, capture_output=True)
    assert stored(server, "curl") == 60


def test_an_offer_to_upgrade_loses_no_body_however_it_is_sent(server):
    whole, late, chunked = rating("whole"), rating("later"), rating("chunk")
    sized = head("POST /ratings", f"{H2C}Content-Length: {len(whole)}\r\n")
    client = connect(server, head("GET /health/live", H2C) + sized + whole + sized)
    time.sleep(0.05)
    client.sendall(late + head("POST /ratings", f"{H2C}Transfer-Encoding: chunked\r\nConnection: close\r\n"))
    client.sendall(b"%x\r\n%s\r\n0\r\n\r\n" % (len(chunked), chunked))
    assert statuses_until_closed(client) == [200] * 4
    assert [stored(server, user) for user in ("whole", "later", "chunk")] == [1, 1, 1]
    assert statuses_until_closed(connect(server, head("CONNECT localhost:80"))) == [400]


@pytest.mark.parametrize("offer", ["", H2C], ids=["plain", "h2c"])
def test_a_body_shorter_than_its_length_is_refused(server, offer):
    earlier_jobs = server.call("GET", "/admin/jobs")["jobs"]
    for path, body in [
        ("/ratings", rating("short")),
        ("/admin/import/ratings", b"user_id,item_id,rating\nshort,a,4\n"),
    ]:
        client = connect(server, head(f"POST {path}", f"{offer}Content-Length: 999\r\n") + body)
        client.shutdown(socket.SHUT_WR)
        assert statuses_until_closed(client) in ([], [400])
    # A job is queued only after its file has been read, so let a later import go all the way first.
    server.post("/admin/import/ratings?wait=true", content="user_id,item_id,rating\nann,a,4\n").raise_for_status()
    assert stored(server, "short") == 0 and server.call("GET", "/admin/jobs")["jobs"][1:] == earlier_jobs


def test_stalled_connections_are_closed_and_idle_or_slow_ones_are_not(server):
    alive, body = head("GET /health/live"), rating("slow")
    posting = head("POST /ratings", f"Content-Length: {len(body)}\r\nConnection: close\r\n")
    stalled = [connect(server, start) for start in (b"", alive[:20], posting + body[:5])]
    idle, second_request, slow = connect(server, alive), connect(server, alive), connect(server, posting)
    for place in range(len(body)):
        time.sleep(3 * STALL_SECONDS / len(body))
        slow.sendall(body[place : place + 1])
    second_request.sendall(alive[:20])
    assert [statuses_until_closed(client) for client in (*stalled, second_request, slow)] == [[], [], [], [200], [200]]
    idle.sendall(head("GET /health/live", "Connection: close\r\n"))
    assert statuses_until_closed(idle) == [200, 200]
