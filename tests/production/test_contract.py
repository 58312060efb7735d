"""The whole OpenAPI document, against a running server."""

import os
import re
import subprocess
import sys

from tests.support.samples import checkerboard
from tests.support.server import ADMIN_KEY, API_KEY

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance"
)
# Half of the generated ids are ones that exist, so that replies with content are checked too.
KNOWN_IDS = """
[dictionaries]
users = { values = ["u0", "u1", "u2", "u3", "u4", "u5", "u6", "u7"] }
items = { values = ["i0", "i1", "i2", "i3", "i4", "i5", "i6", "i7"] }
[parameters]
user_id = { dictionary = "users", probability = 0.5 }
item_id = { dictionary = "items", probability = 0.5 }
"""


def test_schemathesis_finds_no_server_error_and_no_reply_off_its_schema(replicas, long, tmp_path):
    server = replicas.serve(models="bias_svd")
    server.call("POST", "/ratings", checkerboard())
    server.retrain(force=True)
    (tmp_path / "schemathesis.toml").write_text(KNOWN_IDS)
    phases, examples = ("examples,coverage,fuzzing,stateful", 100) if long else ("examples,fuzzing", 8)
    command = [sys.executable, "-m", "schemathesis.cli", "run", str(server.base_url.join("/openapi.json"))]
    command += ["--header", f"X-API-Key: {ADMIN_KEY}", "--checks", CHECKS, "--phases", phases, "--seed", "1"]
    command += ["--max-examples", str(examples), "--suppress-health-check", "all", "--request-timeout", "300"]
    run = subprocess.run(command, cwd=tmp_path, env=os.environ | {"no_proxy": "*"}, capture_output=True, text=True)
    print(run.stdout[run.stdout.rfind("SUMMARY") :])
    assert run.returncode == 0, run.stdout + run.stderr
    operations = sum(map(len, server.call("GET", "/openapi.json")["paths"].values()))
    assert f"Tested: {operations}\n" in run.stdout
    assert "Traceback" not in server.log


def test_every_route_refuses_a_missing_key_and_the_wrong_roles(replicas):
    server = replicas.serve("--no-worker")
    paths = server.call("GET", "/openapi.json")["paths"]
    del server.headers["Authorization"]
    assert {"/ratings", "/admin/retrain", "/metrics"} <= set(paths)
    for pattern, methods in paths.items():
        for method in methods:
            path = re.sub(r"\{\w+\}", "x", pattern)
            none, unknown, api, admin = (
                server.request(method, path, params={"unknown": 1}, headers=headers).status_code
                for headers in ({}, *({"X-API-Key": key} for key in ("guess", API_KEY, ADMIN_KEY)))
            )
            # The unknown parameter is refused by the route itself, which shows that the request got there.
            if pattern.startswith("/health/"):
                assert (none, unknown, api, admin) == (422, 422, 422, 422), pattern
            else:
                for_api_key = 403 if pattern.startswith(("/admin/", "/metrics")) else 422
                assert (none, unknown, api, admin) == (401, 401, for_api_key, 422), (method, pattern)
