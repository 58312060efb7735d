"""Dislikes, types of event and ignored users, as a site meets them."""

import pytest

from tests.support.samples import START
from tests.support.server import Server

GENRES = ("opera", "metal", "jazz")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Each user likes one genre. Opera has the most fans, and a few users have tried another genre and hated it."""
    server = Server(tmp_path_factory.mktemp("feedback"), rating_scale="1..5", forked=True)
    ratings = []
    for user in range(120):
        genre = GENRES[max(user % 4 - 1, 0)]
        own = [(f"{genre}-{n}", 5) for n in range(16) if (user // 4 + n) % 3]
        own += [(f"jazz-{n}", 1) for n in range(3) if user % 12 == 0]
        for step, (item, rating) in enumerate(own):
            when = START + 7 * ((user * 31 + step * 17) % 1000) * 3600
            ratings.append({"user_id": f"u{user}", "item_id": item, "rating": rating, "timestamp": when})
    server.call("POST", "/ratings", ratings)
    server.retrain(force=True)
    yield server
    server.stop()


def genres(site, history, **options):
    entries = site.call("POST", "/recommendations", {"history": history, **options})["items"]
    return [entry["item_id"].partition("-")[0] for entry in entries]


def rated(genre, rating):
    return [{"item_id": f"{genre}-{n}", "rating": rating} for n in range(3)]


@pytest.mark.parametrize("model", [None, "item_knn"])
def test_low_ratings_bring_less_of_the_same_and_not_more(site, model):
    assert genres(site, rated("opera", 5), model=model).count("opera") >= 8
    assert genres(site, rated("opera", 1), model=model).count("opera") <= 2
    assert genres(site, rated("metal", 5) + rated("opera", 1), model=model).count("metal") >= 8


def test_a_reason_is_always_something_that_the_user_liked(site):
    history = rated("metal", 5) + rated("opera", 1) + rated("jazz", 3)
    entries = site.call("POST", "/recommendations", {"history": history, "explain": True, "n": 39})["items"]
    assert {reason["item_id"] for entry in entries for reason in entry["because"]} == {f"metal-{n}" for n in range(3)}


def test_a_types_setting_decides_what_its_events_do_at_once(site):
    site.call("POST", "/events", [{"user_id": "ann", "item_id": f"metal-{n}", "type": "peek"} for n in range(3)])
    assert {item.partition("-")[0] for item in site.listed("ann")} == {"metal"}
    site.call("PUT", "/admin/event-types/peek", {"meaning": "negative"})
    assert not any(item.startswith("metal") for item in site.listed("ann"))
    assert "metal-0" not in site.listed("ann", n=100)
    site.call("PUT", "/admin/event-types/peek", {"meaning": "ignored"})
    assert site.listed("ann", n=100) == site.listed("a-stranger", n=100)


def test_dislikes_count_against_popularity_at_once_unless_their_users_are_ignored(site):
    top, critics = site.listed("a-stranger", model="popular")[0], [f"critic{n}" for n in range(30)]
    site.call("POST", "/events", [{"user_id": user, "item_id": top, "type": "dislike"} for user in critics])
    assert top not in site.listed("a-stranger", model="popular")
    for user in critics:
        site.call("PUT", f"/users/{user}", {"ignored": True})
    assert site.listed("a-stranger", model="popular")[0] == top


def test_an_ignored_user_is_not_learnt_from_and_still_gets_their_own_list(site):
    before = site.call("GET", "/admin/versions")["versions"][0]["data"]["ratings"]
    own = len(site.call("GET", "/users/u2/ratings")["ratings"])
    site.call("PUT", "/users/u2", {"ignored": True})
    assert site.retrain(force=True)["data"]["ratings"] == before - own
    assert site.listed("u2", n=3)[0].startswith("metal")
    assert site.call("GET", "/predict", user_id="u2", item_id="metal-0")["source"] == "fold_in"
