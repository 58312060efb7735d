"""SIGTERM."""

import json
import signal
import socket
from http.client import HTTPConnection

import pytest

from tests.support.load import slow_job
from tests.support.server import ADMIN_KEY, eventually


def half_sent(server):
    """A write that the server has begun to read, and a function that sends the rest."""
    body = json.dumps([{"user_id": "late", "item_id": f"i{n}", "rating": 3} for n in range(100)]).encode()
    connection = HTTPConnection("127.0.0.1", server.port, timeout=60)
    headers = {"X-API-Key": ADMIN_KEY, "Content-Length": str(len(body)), "Expect": "100-continue"}
    connection.request("POST", "/ratings", body[:50], headers)
    assert connection.sock.recv(64, socket.MSG_PEEK).startswith(b"HTTP/1.1 100")

    def finish():
        connection.send(body[50:])
        reply = connection.getresponse()
        return reply.status, json.load(reply)

    return finish


def closing(server):
    """An idle connection, which the server closes as it begins to stop."""
    connection = HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.request("GET", "/health/live")
    connection.getresponse().read()
    return connection.sock


@pytest.mark.parametrize(
    ("database_url", "workers", "whole_group"),
    [("sqlite", 1, False), ("sqlite", 2, True), ("postgresql", 1, True), ("postgresql", 2, False)],
    indirect=["database_url"],
)
def test_requests_in_flight_finish_the_job_is_handed_back_and_no_child_stays(replicas, workers, whole_group):
    server = replicas.serve("--workers", workers, forked=workers == 1)
    job_id = slow_job(server)
    finish, idle = half_sent(server), closing(server)

    server.signal_all(signal.SIGTERM) if whole_group else server.process.terminate()
    assert idle.recv(1) == b""
    assert finish() == (200, {"accepted": 100, "stored": 100})
    assert server.process.wait(60) == 0
    eventually(lambda: not server.children(), seconds=10)
    assert replicas.job(job_id).status == "queued"
    assert replicas.sql("SELECT count(*) FROM ratings JOIN users ON number = user_number WHERE user_id = 'late'") == [
        (100,)
    ]


def test_a_worker_hands_its_job_to_another(replicas):
    server, leaving = replicas.serve("--no-worker"), replicas.worker()
    job_id = slow_job(server)
    leaving.process.terminate()
    assert leaving.process.wait(60) == 0 and not leaving.children()
    assert replicas.job(job_id).status == "queued"
    replicas.worker()
    eventually(lambda: replicas.job(job_id).attempt == 2)


def test_a_fit_does_not_outlive_a_killed_worker(replicas):
    server, worker = replicas.serve("--no-worker"), replicas.worker()
    job_id = slow_job(server)
    worker.process.kill()
    eventually(lambda: not worker.children())
    assert replicas.job(job_id).status == "running"
