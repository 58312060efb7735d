import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

GOOD = '{"user_id": "refused", "item_id": "a", "rating": 3}'


def stored(server, user):
    return server.call("GET", f"/users/{quote(user, safe='')}/ratings")["ratings"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (GOOD.replace("3", "NaN"), 422, "rating: Input should be a finite number"),
        (GOOD.replace("3", "1e999"), 422, "rating"),
        (GOOD.replace("3", "5.5"), 422, "NEXTPICK_RATING_SCALE"),
        (GOOD.replace("3", "true"), 422, "rating"),
        (GOOD.replace(', "rating": 3', ""), 422, "rating: is required"),
        (GOOD.replace("}", ', "stars": 1}'), 422, "stars: is not a known name"),
        (GOOD.replace("}", ', "weight": 0}'), 422, "weight"),
        (GOOD.replace("}", ', "timestamp": "2999-01-01"}'), 422, "more than a day ahead"),
        (GOOD.replace("}", ', "timestamp": "yesterday"}'), 422, "ISO 8601"),
        (GOOD.replace('"a"', '" a"'), 422, "item_id: must not begin or end with a space"),
        (GOOD.replace('"a"', r'"a\u0000"'), 422, "control characters"),
        (GOOD.replace('"a"', r'"\ud800"'), 400, "Invalid JSON"),
        (GOOD.replace('"a"', f'"{"é" * 129}"'), 422, "256 bytes"),
        (GOOD[:-1], 400, "Invalid JSON"),
        ("", 400, "Invalid JSON"),
        ("[" * 100_000, 400, "recursion"),
        (f"[{','.join([GOOD] * 9999)},{GOOD.replace('3', '9')}]", 422, "row 10000, rating"),
        (f"[{','.join([GOOD] * 4999)},{{}},{','.join([GOOD] * 5000)}]", 422, "row 5000, user_id"),
        (f"[{','.join([GOOD] * 50_001)}]", 422, "50000"),
        (GOOD + " " * (16 << 20), 413, "16 MiB"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_bad_input_names_its_cause_and_stores_nothing(trained, body, status, cause):
    before = trained.call("GET", "/admin/stats")
    reply = trained.post("/ratings", content=body)
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert cause in reply.json()["detail"]
    assert trained.call("GET", "/admin/stats") == before


def test_oversized_body_without_a_length_is_refused(trained):
    assert trained.post("/ratings", content=(b" " * (1 << 20) for _ in range(17))).status_code == 413


@pytest.mark.parametrize("user", ["a/b", "50%2F", "李雷", "a b?c#d", "x/ratings"])
def test_any_id_works_in_a_path(trained, user):
    trained.call("POST", "/ratings", {"user_id": user, "item_id": user, "rating": 0, "timestamp": 1615680000000})
    assert stored(trained, user) == [{"item_id": user, "rating": 0, "timestamp": "2021-03-14T00:00:00Z", "weight": 1}]
    for _ in range(2):
        assert trained.delete("/users/{0}/ratings/{0}".format(quote(user, safe=""))).status_code == 204
    assert stored(trained, user) == []


def test_a_number_and_its_text_are_one_id(trained):
    rows = [{"user_id": 7, "item_id": item, "rating": rating} for rating, item in enumerate([7, "7", "007"])]
    assert trained.call("POST", "/ratings", rows)["accepted"] == 3
    assert [(row["item_id"], row["rating"]) for row in stored(trained, "7")] == [("7", 1), ("007", 2)]


def test_pages_reach_every_rating_once(trained):
    whole, paged, query = stored(trained, "u3"), [], {}
    while query.get("cursor", True):
        page = trained.call("GET", "/users/u3/ratings", limit=4, **query)
        paged += page["ratings"]
        query = {"cursor": page["next_cursor"]}
    assert paged == whole and len(whole) > 8


@pytest.mark.parametrize("target", ["/users/u1/ratings?size=3", "/admin/stats?x=1", "/users/%FF/ratings"])
def test_bad_paths_and_queries_are_refused(trained, target):
    assert trained.get(target).status_code == 422


def test_one_senders_bad_rating_does_not_fail_concurrent_ones(trained):
    def post(number):
        row = {"user_id": "crowd", "item_id": f"c{number}", "rating": 9 if number % 4 == 0 else 3}
        return trained.post("/ratings", content=json.dumps(row)).status_code

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(post, range(64))) == [422, 200, 200, 200] * 16
    assert len(stored(trained, "crowd")) == 48
