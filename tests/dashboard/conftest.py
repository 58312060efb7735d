import json
from contextlib import closing

import pytest
from playwright.sync_api import expect

from app.cli import demo_shop
from app.config import Settings
from app.data.fields import now
from app.store.engine.migration import open_store
from tests.support.browser import CHROMIUM, MARKUP, chromium
from tests.support.postgres import find_binaries
from tests.support.samples import checkerboard
from tests.support.server import ADMIN_KEY, Server

PATIENCE = 120_000  # only ends a hang
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    """Not shared between modules: while Playwright runs, its event loop keeps other tests from starting one."""
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def films(tmp_path_factory, request):
    """A trained store of ratings, with an API key, under a path prefix, and on PostgreSQL if that is installed.

    One user and one item have markup wherever text can stand.
    """
    models = json.dumps({"bias_svd": {"factors": 8, "epochs": 20}, "item_knn": {}})
    url = request.getfixturevalue("postgres").new_database() if find_binaries() else None
    server = Server(tmp_path_factory.mktemp("films"), forked=True, models=models, database_url=url, path_prefix="/reco")
    server.base_url = server.base_url.join("/reco/")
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


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The demo's shop alone, trained: events and no ratings, scenarios, and an experiment that has run for weeks."""
    folder = tmp_path_factory.mktemp("shop")
    with closing(open_store(Settings(data_dir=folder))) as database:
        database.write(demo_shop.load, now())
    server = Server(folder, forked=True, models="item_knn")
    server.retrain()
    yield server
    server.stop()


@pytest.fixture
def visit(browser):
    """Opens a page, by default signed in, which accepts any dialog and has a clock that a test can move on.

    A script error, a breach of the policy or another host fails the test.
    """
    context, faults = browser.new_context(), []
    context.set_default_timeout(PATIENCE)
    context.clock.install()

    def open_page(server, address="", key=ADMIN_KEY):
        page, base = context.new_page(), str(server.base_url).removesuffix("/") + "/"
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith((base, "data:")) or faults.append(sent.url))
        page.on("dialog", lambda dialog: dialog.accept())
        if key:
            page.add_init_script(f"sessionStorage.setItem('nextpick.key', '{key}')")
        page.goto(base + address)
        return page

    yield open_page
    context.close()
    assert not faults
