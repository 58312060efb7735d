"""Input past each stated limit, sent to a server that may take little more memory than it starts with."""

import gzip
import json
import resource

import psutil

from app.api.bodies import MAX_BODY_BYTES, MAX_ROWS
from tests.support.load import PAIR, first_model, served_version

SPARE_MEMORY = 400 << 20
RATING = json.dumps({**PAIR, "rating": 3})


def filled(value, opening="[", closing="]"):
    """As many of the value as the largest body holds."""
    return opening + ",".join([value] * ((MAX_BODY_BYTES - 100) // (len(value) + 1))) + closing


def fields(count):
    return "{" + ",".join(f'"{number:x}":0' for number in range(count)) + "}"


def refusals():
    yield "POST /ratings", " " * (MAX_BODY_BYTES + 1), 413, "16 MiB"
    yield "POST /ratings", (b" " * (1 << 20) for _ in range(17)), 413, "16 MiB"
    yield "POST /ratings", f"[{','.join([RATING] * (MAX_ROWS + 1))}]", 422, "50000"
    yield "POST /predict", json.dumps({"pairs": [PAIR] * (MAX_ROWS + 1)}), 422, "50000"
    yield "POST /ratings", filled("0"), 413, "values"
    yield "POST /ratings", filled("[[[[0]]]]"), 413, "arrays and objects"
    yield "POST /events", filled('{"":0}'), 413, "arrays and objects"
    yield "POST /recommendations", filled("0", '{"candidates":[', "]}"), 413, "values"
    yield "POST /recommendations", json.dumps({"exclude": [None] * 1_900_000}), 422, ""
    yield "POST /items", "[" * MAX_BODY_BYTES, 413, "arrays and objects"
    yield "POST /items", "[" * 100_000, 400, "recursion"
    yield "POST /admin/retrain", '{"models":' * 10_000, 400, "recursion"
    yield "POST /users", fields(1_500_000), 413, "fields"
    yield "POST /users", fields(199_000), 422, "unknown fields"
    yield "POST /ratings", RATING.replace("3", "9" * 1_000_000), 400, "number"
    yield "POST /ratings", RATING.replace("u0", "u" * 257), 422, "256"
    yield f"GET /users/{'u' * 257}/recommendations", None, 422, "256"
    yield "GET /users/u0/recommendations?n=1001", None, 422, "1000"
    yield "POST /items", json.dumps({"item_id": "i0", "text": "x" * (64 * 1024 + 1)}), 422, "text"
    yield "POST /admin/retrain", json.dumps({"models": {"bias_svd": {"factors": 10**9}}}), 422, "factors"
    rows = b"user_id,item_id,rating\n" + b"u0,i0,3\n" * 4_000_000
    yield "POST /admin/import/ratings", rows, 413, "MAX_IMPORT_BYTES"
    yield "POST /admin/import/ratings", gzip.compress(rows, 1), 413, "MAX_IMPORT_BYTES"


def test_input_past_each_limit_is_refused_under_a_memory_cap(replicas):
    server = replicas.serve(max_import_bytes="1MiB")
    version, process = first_model(server), psutil.Process(server.process.pid)
    server.post("/admin/import/ratings?dry_run=true", content="user_id,item_id,rating\nu,i,1\n")  # loads the reader
    stored = server.call("GET", "/admin/stats")
    process.rlimit(resource.RLIMIT_DATA, [process.memory_info().data + SPARE_MEMORY] * 2)
    for request, body, status, cause in refusals():
        began = process.cpu_times().user
        reply = server.request(*request.split(), content=body)
        print(f"{process.cpu_times().user - began:.2f} s of CPU: {reply.json()['detail'][:80]}")
        assert reply.status_code == status and cause in reply.json()["detail"], (request, reply.text)
    assert server.call("GET", "/admin/stats") == stored
    assert served_version(server) == version


def test_punctuation_in_text_is_not_counted_as_structure(serve):
    server = serve("--no-worker", forked=True)
    items = [{"item_id": str(number), "text": '\\"[{,:' * 9000 + "\\"} for number in range(100)]
    assert server.call("POST", "/items", items) == {"accepted": 100}
