"""The application is an ordinary FastAPI one: what is added to it holds on every route, the fast ones included."""

import asyncio
import re
from typing import Annotated

import httpx
import pytest
from fastapi import Depends, Header, HTTPException
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse

from app.api.application import Application
from app.api.fast_path import FastPath
from app.api.gateway import Gateway
from app.api.routing import TheService, get_service, new_router
from app.config import Settings
from app.errors import InvalidInput
from app.serving.service import Service
from app.store.engine.migration import open_store
from tests.support.server import ADMIN_KEY

RATING = {"user_id": "a/b", "item_id": "dune", "rating": 4}


@pytest.fixture
def build(tmp_path):
    settings = Settings(data_dir=tmp_path, admin_key=ADMIN_KEY)
    database = open_store(settings)

    def application(**options):
        app = Application(settings, **options)
        app.state.service = Service(settings, database)
        return app

    yield application
    database.close()


def call(app, method, path, **request):
    async def ask():
        options = {"base_url": "http://localhost", "headers": {"X-API-Key": ADMIN_KEY}}
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), **options) as client:
            return await client.request(method, path, **request)

    return asyncio.run(ask())


async def refuse():
    raise HTTPException(403, "not today")


async def allow():
    pass


def test_a_dependency_of_the_application_guards_every_route(build):
    app = build(dependencies=[Depends(refuse)])
    refused = set()
    for path, operations in app.openapi()["paths"].items():
        for method in operations:
            body = {"pairs": []} if path == "/predict" else [] if method == "post" else {}
            reply = call(app, method, re.sub(r"{\w+}", "x", path), json=body)
            assert reply.status_code in (403, 422), (method, path)  # the input is checked first
            if reply.status_code == 403:
                assert (reply.json()["code"], reply.json()["detail"]) == ("forbidden", "not today")
                refused.add((method, path))
    assert refused >= {("post", "/ratings"), ("post", "/predict"), ("get", "/items/{item_id}/similar")}
    assert refused >= {("delete", "/users/{user_id}"), ("get", "/admin/stats")}


def test_a_serving_route_gets_what_it_declares(build):
    app, router = build(), new_router("serving")

    @router.get("/guarded", dependencies=[Depends(refuse)])
    async def guarded(service: TheService): ...

    @router.get("/echo")
    async def echo(service: TheService, shop: Annotated[str, Header()], n: int = 1):
        return [shop] * n

    app.include_router(router)
    assert call(app, "GET", "/guarded").status_code == 403
    assert call(app, "GET", "/echo?n=2", headers={"shop": "a"}).json() == ["a", "a"]
    assert call(app, "GET", "/echo?m=2", headers={"shop": "a"}).json()["detail"] == "m: is not a known name"
    assert call(app, "GET", "/echo").json()["code"] == "invalid_input"


def test_added_middleware_sees_every_reply(build):
    app = build()
    app.add_middleware(CORSMiddleware, allow_origins=["*"])
    for method, path in [("POST", "/ratings"), ("GET", "/predict"), ("GET", "/users"), ("GET", "/nowhere")]:
        reply = call(app, method, path, json=RATING, headers={"Origin": "http://localhost"})
        assert reply.headers["access-control-allow-origin"] == "*"


def test_overrides_and_exception_handlers_hold_on_the_fast_routes(build):
    overridden, handled = build(), build()
    overridden.dependency_overrides[get_service] = refuse
    handled.add_exception_handler(InvalidInput, lambda request, error: JSONResponse("mine", 418))
    assert call(overridden, "POST", "/ratings", json=RATING).status_code == 403
    assert call(handled, "GET", "/predict").status_code == 418


def test_the_busiest_routes_and_no_others_take_the_fast_path(build):
    app = build()

    async def ordinary(scope, receive, send):
        await JSONResponse("the ordinary way", 418)(scope, receive, send)

    gateway = Gateway(FastPath(ordinary, app), app.settings, app.state.traffic)
    fast = ["GET /predict", "GET /users/a/recommendations", "GET /items/a/similar"]
    fast += ["POST /predict", "POST /recommendations", "POST /ratings", "POST /events"]
    others = ["POST /items", "GET /users/a/ratings", "GET /admin/stats"]
    assert [line for line in fast + others if call(gateway, *f"{line}?typo=1".split()).status_code != 418] == fast


def test_the_fast_path_and_the_ordinary_one_reply_alike(build):
    fast, ordinary = build(), build(dependencies=[Depends(allow)])
    for method, path, content in [
        ("POST", "/ratings", b'[{"user_id": 7, "item_id": "dune", "rating": 4}, {"user_id": "ann"}]'),
        ("POST", "/ratings", b"[]"),
        ("POST", "/ratings", b"{"),
        ("POST", "/ratings", b""),
        ("POST", "/ratings?typo=1", b"[]"),
        ("POST", "/events", b" " * (17 << 20)),
        ("GET", "/predict?user_id=a&user_id=b", None),
        ("GET", "/users/%FF/recommendations", None),
    ]:
        one, other = (call(app, method, path, content=content) for app in (fast, ordinary))
        assert (one.status_code, one.content) == (other.status_code, other.content)


def test_an_ordinary_route_keeps_slashes_in_ids_and_whole_numbers_whole(build):
    reply = call(build(), "PUT", "/users/a%2Fb", content=b'{"attributes": {"age": 34}}')
    assert reply.content.startswith(b'{"user_id":"a/b","attributes":{"age":34}')
