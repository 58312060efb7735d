"""The manual's nginx block, run as it stands in front of a real server."""

import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import CHROMIUM, chromium
from tests.support.server import ADMIN_KEY, Server, eventually, free_port

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
MANUAL = (Path(__file__).parents[2] / "docs/settings.md").read_text()

pytestmark = pytest.mark.skipif(not NGINX, reason="nginx is not installed")


@pytest.fixture(scope="module")
def proxies(tmp_path_factory):
    """Clients of the manual's proxy, and of one that takes the prefix off."""
    folder, ports = tmp_path_factory.mktemp("proxy"), (free_port(), free_port())
    server = Server(folder / "data", forked=True, path_prefix=re.search(r"NEXTPICK_PATH_PREFIX=([\w/]+)", MANUAL)[1])
    [block] = re.findall(r"^```nginx\n(.*?)^```", MANUAL, re.M | re.S)
    block = block.replace(":8000", f":{server.port}").replace("8080", f"127.0.0.1:{ports[0]}")
    stripping = f"server {{ listen 127.0.0.1:{ports[1]}; location /reco/ {{ proxy_pass http://nextpick/; }} }}"
    paths = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = "daemon off; master_process off; pid nginx.pid; events {}"
    (folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {paths}\n{block}\n{stripping} }}")
    nginx = subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
    options = {"headers": {"X-API-Key": ADMIN_KEY}, "trust_env": False, "verify": False, "timeout": 120}
    clients = [httpx.Client(base_url=f"http://127.0.0.1:{port}/reco/", **options) for port in ports]

    def listening():
        assert nginx.poll() is None
        with suppress(httpx.TransportError):
            return clients[0].get("health/ready").is_success

    try:
        eventually(listening)
        yield clients
    finally:
        nginx.terminate()
        nginx.wait()
        server.stop()


@pytest.mark.parametrize("user", ["%2Fabc", "abc%2F", "x%2F..%2Fabc", "%2561bc", "abc%3Fx"])
def test_an_encoded_id_never_reaches_another_user(proxies, user):
    proxy, stripping = proxies
    for each in ("abc", user):
        proxy.put(f"users/{each}", json={}).raise_for_status()
    assert stripping.delete(f"users/{user}").status_code == 404
    assert proxy.delete(f"users/{user}").status_code == 204
    assert (proxy.get("users/abc").status_code, proxy.get(f"users/{user}").status_code) == (200, 404)


def test_keys_large_bodies_and_the_document_hold_under_the_prefix(proxies):
    proxy, _ = proxies
    assert proxy.get("openapi.json").json()["servers"] == [{"url": "/reco"}]
    assert proxy.get("admin/stats", headers={"X-API-Key": "wrong"}).status_code == 401
    assert proxy.patch("users/abc").headers["allow"] == "DELETE, GET, PUT"
    assert proxy.post("ratings", content=b"[]" + b" " * (2 << 20)).json()["accepted"] == 0


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_the_dashboard_and_the_reference_load_under_the_prefix(proxies):
    base, replies = str(proxies[0].base_url), []
    with chromium() as browser:
        page = browser.new_page()
        page.on("response", lambda reply: replies.append((reply.url, reply.status)))
        with page.expect_response(f"{base}admin/stats?", timeout=120_000):
            page.goto(f"{base.removesuffix('/')}#key={ADMIN_KEY}")
        page.goto(f"{base}docs")
        expect(page.get_by_text("/predict").first).to_be_visible(timeout=120_000)
    assert [url for url, status in replies if status >= 400 or not url.startswith(base.removesuffix("/"))] == []
