import re
import stat
from itertools import product

import httpx

from tests.support.server import ADMIN_KEY, API_KEY, nextpick


def status(server, path, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return httpx.get(server.base_url.join(path), headers=headers, trust_env=False, verify=False).status_code


def test_each_key_opens_only_its_routes(trained):
    data, admin = "/users/u1/ratings", "/admin/stats"
    assert [status(trained, path) for path in ("/health/live", "/openapi.json", data, admin)] == [200, 200, 401, 401]
    assert [status(trained, path, x_api_key=API_KEY) for path in (data, admin)] == [200, 403]
    assert [status(trained, path, authorization=f"Bearer {ADMIN_KEY}") for path in (data, admin)] == [200, 200]
    assert status(trained, data, x_api_key="wrong") == 401
    assert status(trained, "/%61dmin/stats", x_api_key=API_KEY) == 404
    assert API_KEY not in trained.log and ADMIN_KEY not in trained.log


def test_the_read_key_and_the_metrics_key_open_nothing_else(serve):
    server = serve("--no-worker", api_key=None, read_key="to-read", metrics_key="to-scrape", forked=True)
    opened = {"to-read": set(), "to-scrape": set(), "": set()}
    for path, operations in server.call("GET", "/openapi.json")["paths"].items():
        for method, key in product(operations, opened):
            reply = server.request(method, re.sub(r"{\w+}", "x", path), headers={"Authorization": "", "X-API-Key": key})
            if reply.status_code != (403 if key else 401) and not path.startswith("/health/"):
                opened[key].add(path)
    lists = {"/recommendations", "/users/{user_id}/recommendations", "/users/{user_id}/recommendations/{item_id}"}
    assert opened == {"to-read": {"/predict", "/items/{item_id}/similar", *lists}, "to-scrape": {"/metrics"}, "": set()}
    assert server.delete("/users/x%2Frecommendations", headers={"X-API-Key": "to-read"}).status_code == 403


def test_without_a_key_only_direct_local_requests_are_answered(serve):
    server, path = serve(api_key=None, admin_key=None), "/users/ann/ratings"
    assert status(server, path) == status(server, path, origin=str(server.base_url)) == 200
    assert status(server, path, host="shop.example") == 403
    assert status(server, path, origin="https://shop.example") == 403
    assert status(server, path, x_forwarded_for="127.0.0.1") == status(server, path, x_forwarded_port="443") == 403

    key_file = server.data_dir / "admin.key"
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert status(server, "/admin/stats") == 401
    assert status(server, "/admin/stats", x_api_key=key_file.read_text().strip()) == 200
    assert key_file.read_text().strip() not in server.log


def test_without_a_key_it_will_not_listen_beyond_loopback(tmp_path):
    result = nextpick(tmp_path, "serve", "--host", "0.0.0.0", api_key=None)
    assert result.returncode == 1 and "NEXTPICK_API_KEY" in result.stderr
