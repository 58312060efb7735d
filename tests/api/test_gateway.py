import asyncio
import json
import logging

import httpx

from app.api.gateway import Gateway
from app.api.traffic import Traffic
from app.config import Settings
from tests.support.server import ADMIN_KEY, eventually


def logged(server, request_id):
    return [json.loads(line) for line in server.log.splitlines() if f'"request_id":"{request_id}"' in line]


def test_every_reply_has_a_request_id_of_its_own(trained):
    replies = [trained.get(path) for path in ("/health/live", "/health/live", "/nowhere", "/")]
    replies.append(trained.get("/admin/stats", headers={"Authorization": ""}))
    assert len({reply.headers["x-request-id"] for reply in replies}) == 5


def test_the_callers_request_id_is_kept_only_if_it_is_plain(trained):
    def echoed(given):
        return trained.get("/health/live", headers={"X-Request-ID": given}).headers["x-request-id"] == given

    assert echoed("7f3c-9a") and not echoed('a" level="error') and not echoed("a" * 129)


def test_a_wrong_method_is_told_every_method_that_the_path_has(trained):
    reply = trained.patch("/users/ann", json={})
    assert reply.status_code == 405 and set(reply.headers["allow"].split(", ")) - {"HEAD"} == {"GET", "PUT", "DELETE"}
    assert trained.post("/static/main.js").status_code == 405


def test_a_refusal_is_logged_by_route_and_a_plain_read_is_not(trained):
    def refusal_is_logged():  # earlier tests may have used up this second's lines
        trained.get("/users/private-ann/recommendations?private-name=1", headers={"X-Request-ID": "refused"})
        return logged(trained, "refused")

    trained.get("/users/private-ann/recommendations", headers={"X-Request-ID": "fine"})
    line = eventually(refusal_is_logged)[0]
    assert (line["route"], line["status"], line["code"]) == ("/users/{user_id}/recommendations", 422, "invalid_input")
    assert not logged(trained, "fine") and "private-" not in trained.log and ADMIN_KEY not in trained.log


def test_all_requests_are_logged_when_asked(serve):
    server = serve(log_requests="all", forked=True)
    for _ in range(50):
        server.get("/users/private-ann/ratings", headers={"X-Request-ID": "many"})
    eventually(lambda: len(logged(server, "many")) == 50)
    assert "private-ann" not in server.log


def through_gateway(app, times):
    async def ask():
        gateway = Gateway(app, Settings(admin_key=ADMIN_KEY), Traffic(dict))
        transport = httpx.ASGITransport(gateway)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return [await client.get("/predict") for _ in range(times)]

    return asyncio.run(ask())


async def broken(scope, receive, send):
    raise RuntimeError("a secret of the server's")


def test_an_unexpected_error_is_logged_and_the_client_learns_only_where(caplog):
    [reply] = through_gateway(broken, 1)
    assert (reply.status_code, reply.json()["code"]) == (500, "internal_error")
    assert reply.headers["x-request-id"] and "secret" not in reply.text and "a secret of the server's" in caplog.text


def test_a_flood_of_failures_logs_only_twenty_lines_a_second(caplog, monkeypatch):
    monkeypatch.setattr("app.api.gateway.perf_counter", lambda: 7.0)
    with caplog.at_level(logging.INFO, "nextpick.request"):
        through_gateway(broken, 50)
    assert len([record for record in caplog.records if record.name == "nextpick.request"]) == 20
