"""What everyone has just done shapes everyone's lists, on a made-up news site with a small grocery beside it."""

import random

import pytest

from tests.support.samples import START
from tests.support.server import Server

HOUR, DAYS = 3600, 40
END = START + DAYS * 24 * HOUR


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """An article comes out every four hours and is read for a day. Each reader also buys their own staple often."""
    server, choose, events = Server(tmp_path_factory.mktemp("news"), forked=True), random.Random(0), []
    for hour in range(24, DAYS * 24):
        for user in choose.sample(range(150), 3):
            article = max(hour // 4 - int(choose.expovariate(0.6)), 0)
            events.append((user, f"article-{article}", hour * HOUR + user))
            if choose.random() < 0.8:
                events.append((user, f"staple-{user % 30}", hour * HOUR + user + 60))
    server.call("POST", "/events", [read(*event) for event in events])
    server.job = server.retrain()
    yield server
    server.stop()


def read(user, item, seconds):
    return {"user_id": f"u{user}", "item_id": item, "type": "view", "timestamp": START + seconds}


def entries(site, user, **query):
    return site.call("GET", f"/users/{user}/recommendations", **query)["items"]


def test_the_replay_teaches_that_news_is_read_while_it_is_new(site):
    models = site.job["models"]
    assert models["list_blend"]["metrics"]["ndcg_time"] > 5 * models["item_knn"]["metrics"]["ndcg_time"]
    assert int(site.listed("u1", n=1)[0].removeprefix("article-")) >= DAYS * 6 - 4


def test_with_seen_items_included_a_staple_is_ranked_by_how_often_it_is_bought(site):
    found = [f"staple-{user % 30}" in site.listed(f"u{user}", n=5, include_seen=True) for user in range(20)]
    assert sum(found) >= 18


def test_an_item_first_seen_just_now_leads_everyones_list_until_its_readers_are_deleted(site):
    readers = range(100, 110)
    site.call("POST", "/events", [read(user, "scoop", END - START + user) for user in readers])
    for user in ("u1", "a-stranger"):
        first = entries(site, user, explain=True)[0]
        assert (first["item_id"], first["source"], first["because"]) == ("scoop", "trending", [])
        assert site.call("GET", f"/users/{user}/recommendations/scoop")["rank"] == 1
    assert "scoop" not in site.listed("u1", exclude="scoop")
    for user in readers:
        site.call("DELETE", f"/users/u{user}/events", item_id="scoop")
    assert "scoop" not in site.listed("u1")


def test_a_busy_hour_for_the_whole_site_is_no_surge(site):
    rush = [read(user, f"article-{article}", END - START) for user in range(200, 240) for article in range(230, 238)]
    site.call("POST", "/events", rush)
    assert sum(f"staple-{user}" in site.listed(f"u{user}", n=8, include_seen=True) for user in range(20)) >= 15
    for user in range(200, 240):
        site.call("DELETE", f"/users/u{user}/events", type="view")


def test_pages_join_up_past_the_rankers_candidates(site):
    whole = entries(site, "a-stranger", n=1000)
    assert len({entry["item_id"] for entry in whole}) == site.call("GET", "/admin/stats")["items"]
    assert [entry for first in range(0, 300, 50) for entry in entries(site, "a-stranger", n=50, offset=first)] == whole
