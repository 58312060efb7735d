import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import CHROMIUM, MARKUP, chromium
from tests.support.samples import checkerboard
from tests.support.server import ADMIN_KEY, Server

PATIENCE = 120_000  # only ends a hang
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def shop(browser, tmp_path_factory):
    """A trained server. One user and one item have markup wherever text can stand."""
    models = json.dumps({"bias_svd": {"factors": 8, "epochs": 20}, "item_knn": {}})
    server = Server(tmp_path_factory.mktemp("shop"), forked=True, models=models)
    marked = {
        "item_id": MARKUP,
        "title": MARKUP,
        "text": MARKUP,
        "categories": [MARKUP],
        "attributes": {MARKUP: MARKUP},
    }
    server.call("POST", "/items", [*({"item_id": f"i{n}", "title": f"Film {n:02}"} for n in range(20)), marked])
    server.call("POST", "/ratings", checkerboard(users=120))
    server.call(
        "POST", "/ratings", [{"user_id": user, "item_id": MARKUP, "rating": 5} for user in (MARKUP, "u2", "u4")]
    )
    server.call("POST", "/users", {"user_id": MARKUP, "attributes": {MARKUP: MARKUP}})
    server.retrain()
    yield server
    server.stop()


@pytest.fixture
def visit(browser):
    """Opens a page, by default signed in. A script error, a breach of the policy or another host fails the test."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(PATIENCE)

    def open_page(server, address="", key=ADMIN_KEY):
        page, base = context.new_page(), f"{server.base_url}/"
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith((base, "data:")) or faults.append(sent.url))
        if key:
            page.goto(f"{base}#key={key}")
        page.goto(base + address)
        return page

    yield open_page
    context.close()
    assert not faults
