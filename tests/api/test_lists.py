"""Filters, paging, diversity, cold start, similar items and explanations, on one trained shop."""

import pytest

from tests.support.samples import checkerboard
from tests.support.server import Server

GENRES = ("space", "love")
TEXTS = ("A starship crew explores a distant planet.", "Two strangers meet in Paris and plan a wedding.")
EVERYTHING = 1000


def described(number):
    attributes = {"price": number, "brand": "abc"[number % 3], "released": f"20{number:02}-01-01", "sale": number < 2}
    kind = {"categories": [GENRES[number % 2]], "text": TEXTS[number % 2]}
    return {"item_id": f"i{number}", "title": f"Film {number}", "attributes": attributes, **kind}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Even users like space and live in the north; odd ones like love and live in the south."""
    server = Server(tmp_path_factory.mktemp("shop"), forked=True)
    server.call("POST", "/ratings", checkerboard(60, 40))
    users = [{"user_id": f"u{n}", "attributes": {"home": ("north", "south")[n % 2], "plan": "free"}} for n in range(60)]
    server.call("POST", "/users", users)
    server.call("POST", "/items", [described(number) for number in range(40)])
    server.call("POST", "/items", {"item_id": "unrated", "categories": ["space"]})
    server.retrain(models={"item_knn": {}, "bias_svd": {}})
    yield server
    server.stop()


def ids(reply):
    return [entry["item_id"] for entry in reply["items"]]


def posted(server, **body):
    return ids(server.call("POST", "/recommendations", body))


def parities(items):
    return [int(item[1:]) % 2 for item in items if item[1:].isdigit()]


def rate(server, user, ratings):
    server.call("POST", "/ratings", [{"user_id": user, "item_id": item, "rating": r} for item, r in ratings.items()])


@pytest.mark.parametrize("train", [False, True])
def test_small_catalogues_give_exactly_what_qualifies(serve, train):
    server = serve(forked=True)
    rate(server, "four", dict.fromkeys("abcd", 4))
    rate(server, "all", dict(zip("abcde", range(1, 6), strict=True)))
    rate(server, 1, {"a": 5})
    rate(server, 4294967297, {"b": 5})
    if train:
        server.retrain()
    assert server.listed("four") == ["e"]
    assert server.listed("all") == []
    assert sorted(server.listed("nobody", n=2, exclude=["a", "b", "d"])) == ["c", "e"]
    assert (sorted(server.listed(1)), sorted(server.listed(4294967297))) == (list("bcde"), list("acde"))


@pytest.mark.parametrize(
    ("where", "numbers"),
    [
        ({"price": {"gt": 4, "lte": 7}}, [5, 6, 7]),
        ({"price": {"lt": 9}, "brand": {"in": ["a", "z"]}}, [0, 3, 6]),
        ({"price": {"gte": 36.5}, "brand": {"ne": "a"}}, [37, 38]),
        ({"price": {"in": list(range(20, 30))}, "brand": {"not_in": ["a", "b"]}}, [20, 23, 26, 29]),
        ({"released": {"gte": "2038"}}, [38, 39]),
        ({"sale": True}, [0, 1]),
        ({"price": 1.0}, [1]),
        ({"price": "1"}, []),
        ({"price": True}, []),
        ({"sale": {"lt": 2}}, []),
        ({"colour": "red"}, []),
        ({"colour": {"exists": False}, "price": {"exists": True, "lt": 1}}, [0]),
    ],
)
def test_where_keeps_exactly_the_items_that_pass(shop, where, numbers):
    found = posted(shop, user_id="u2", include_seen=True, where=where)
    assert sorted(found) == sorted(f"i{number}" for number in numbers)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"where": {"price": {"below": 3}}}, "below"),
        ({"where": {"price": {"lt": True}}}, "price"),
        ({"where": {"price": None}}, "price"),
        ({"history": [{"item_id": "i1", "rating": 9}]}, "NEXTPICK_RATING_SCALE"),
        ({"diversity": 1.5}, "diversity"),
        ({"n": 1001}, "n"),
        ({"model": "absent"}, "item_knn"),
    ],
)
def test_a_bad_request_for_a_list_names_its_fault(shop, body, named):
    reply = shop.post("/recommendations", json=body)
    assert reply.status_code == 422 and named in reply.json()["detail"]


def test_candidates_are_ranked_and_still_filtered(shop):
    found = posted(shop, user_id="u0", candidates=["i1", "i0", "i0", "i2", "never-heard-of", "i7"], exclude="i7")
    assert found == ["i0", "i1"]
    assert posted(shop, user_id="u0", candidates=[]) == []


@pytest.mark.parametrize("options", [{}, {"diversity": 0.7}, {"model": "bias_svd"}, {"category": list(GENRES)}])
@pytest.mark.parametrize("user", ["u3", "stranger"])
def test_paging_reaches_every_eligible_item_once(shop, user, options):
    whole = shop.listed(user, n=EVERYTHING, **options)
    paged = [
        item for offset in range(0, len(whole) + 7, 7) for item in shop.listed(user, n=7, offset=offset, **options)
    ]
    rated = {each["item_id"] for each in shop.call("GET", f"/users/{user}/ratings")["ratings"]}
    catalogue = shop.call("GET", "/items")["items"]
    wanted = {item["item_id"] for item in catalogue if item["categories"] or "category" not in options}
    assert paged == whole and sorted(whole) == sorted(wanted - rated)


@pytest.mark.parametrize("model", [None, "item_knn"])
def test_diversity_brings_in_the_other_genre_and_keeps_the_best_first(shop, model):
    plain, varied = (posted(shop, user_id="u0", n=4, diversity=level, model=model) for level in (0, 0.9))
    assert set(parities(plain)) == {0} and set(parities(varied)) == {0, 1} and varied[0] == plain[0]


def test_the_same_attributes_with_opposite_ratings_give_different_lists(shop):
    for user, (even, odd) in {"twin-a": (5, 1), "twin-b": (1, 5)}.items():
        shop.call("PUT", f"/users/{user}", {"attributes": {"home": "north"}})
        rate(shop, user, {"i0": even, "i2": even, "i4": even, "i1": odd, "i3": odd, "i5": odd})
    assert (set(parities(shop.listed("twin-a", n=5))), set(parities(shop.listed("twin-b", n=5)))) == ({0}, {1})


def test_a_user_with_only_attributes_gets_what_similar_people_like(shop):
    for parity, home in enumerate(["north", "south"]):
        shop.call("PUT", "/users/mover", {"attributes": {"home": home, "plan": "free"}})
        reply = shop.call("GET", "/users/mover/recommendations")
        assert set(parities(ids(reply))) == {parity} and {entry["source"] for entry in reply["items"]} == {"content"}


def test_an_anonymous_history_is_personal_and_is_not_stored(shop):
    before = shop.call("GET", "/admin/stats")
    reply = shop.call(
        "POST", "/recommendations", {"history": [{"item_id": "i1"}, {"item_id": "i3", "rating": 5}], "n": 5}
    )
    assert set(parities(ids(reply))) == {1} and not {"i1", "i3"} & set(ids(reply))
    assert reply["user_id"] is None and reply["items"][0]["source"] == "fold_in"
    assert "i0" not in posted(shop, user_id="u0", history=[{"item_id": "i0"}], n=EVERYTHING)
    assert "i0" in shop.listed("u0") and shop.call("GET", "/admin/stats")["users"] == before["users"]
    assert posted(shop, history=[{"item_id": "never-heard-of"}]) == posted(shop) == shop.listed("stranger")


@pytest.mark.parametrize("model", [None, "item_knn", "bias_svd"])
def test_items_with_no_ratings_are_placed_among_the_models_own(shop, model):
    voyage = {"item_id": "voyage", "text": "The starships of a distant crew"}
    shop.call("POST", "/items", [voyage, {"item_id": "vows", "categories": ["love"]}])
    for user, liked, other in [("u0", {"voyage", "unrated"}, "vows"), ("u1", {"vows"}, "voyage")]:
        reply = shop.call("POST", "/recommendations", {"user_id": user, "model": model, "explain": True, "n": 9})
        placed = [entry for entry in reply["items"] if entry["item_id"] in liked]
        ahead = ids(reply)[: ids(reply).index(placed[-1]["item_id"])]
        assert len(placed) == len(liked) and other not in ahead and set(parities(ahead)) <= {int(user[1:])}
        for entry in placed:
            assert entry["source"] == "content"
            assert parities([entry["because"][0]["item_id"]]) == [int(user[1:])]


def test_a_user_who_has_met_only_a_new_item_gets_those_described_like_it(shop):
    shop.call("POST", "/items", {"item_id": "debut", "title": "Debut", "text": "A wedding in Paris"})
    shop.call("POST", "/events", {"user_id": "early", "item_id": "debut", "type": "view"})
    reply = shop.call("GET", "/users/early/recommendations", explain="true")
    assert parities(ids(reply)) == [1] * 10
    assert {(entry["source"], entry["because"][0]["title"]) for entry in reply["items"]} == {("content", "Debut")}


def test_similar_items_share_an_audience_or_a_description(shop):
    reply = shop.call("GET", "/items/i0/similar")
    assert set(parities(ids(reply))) == {0} and "i0" not in ids(reply) and reply["items"][0]["source"] == "model"
    assert "unrated" in ids(shop.call("GET", "/items/i0/similar", n=25))
    assert "unrated" not in ids(shop.call("GET", "/items/i1/similar", n=19))
    cold = shop.call("GET", "/items/unrated/similar")
    assert parities(ids(cold)) == [0] * 10 and {entry["source"] for entry in cold["items"]} == {"content"}
    assert set(parities(ids(shop.call("GET", "/items/i0/similar", category="love")))) == {1}
    assert shop.get("/items/never-heard-of/similar").json()["code"] == "item_not_found"
    assert "item_knn" in shop.get("/items/i0/similar", params={"model": "baseline"}).json()["detail"]


def test_similar_items_need_no_model(serve):
    server = serve(forked=True)
    titles = {"a": "東京の夜景ガイド", "b": "Crème brûlée", "c": "京都と東京の夜景", "d": "CRÈME caramel"}
    server.call("POST", "/items", [{"item_id": item, "title": title} for item, title in titles.items()])
    for item, twin in ("ac", "bd"):
        entries = server.call("GET", f"/items/{item}/similar")["items"]
        assert [entry["source"] for entry in entries] == ["content", "popular", "popular"]
        assert entries[0]["item_id"] == twin


@pytest.mark.parametrize("model", [None, "item_knn", "bias_svd"])
def test_explanations_name_the_users_own_items(shop, model):
    named = {"model": model} if model else {}
    own = {each["item_id"] for each in shop.call("GET", "/users/u1/ratings")["ratings"]}
    for entry in shop.call("GET", "/users/u1/recommendations", n=3, explain="true", **named)["items"]:
        sizes = [reason["contribution"] for reason in entry["because"]]
        assert sizes == sorted(sizes, reverse=True) and sizes[-1] > 0
        assert {reason["item_id"] for reason in entry["because"]} <= own
    lowered = shop.call("GET", "/predict", user_id="u1", item_id="i0", explain="true", **named)["because"]
    assert lowered[0]["contribution"] < 0 and {reason["item_id"] for reason in lowered} <= own
    assert shop.call("GET", "/predict", user_id="u1", item_id="ghost", explain="true", **named)["because"] == []


def test_why_gives_each_items_place_in_the_list(shop):
    shop.call("POST", "/items", [{"item_id": "blank-1"}, {"item_id": "blank-2"}])
    entries = shop.call("GET", "/users/u4/recommendations", n=EVERYTHING, explain="true")["items"]
    assert len({entry["source"] for entry in entries}) == 3
    for rank, entry in enumerate(entries, 1):
        standing = shop.call("GET", f"/users/u4/recommendations/{entry['item_id']}")
        assert (standing["rank"], standing["score"], standing["source"]) == (rank, entry["score"], entry["source"])
        assert [each["item_id"] for each in standing["because"]] == [each["item_id"] for each in entry["because"]]


def test_why_not_names_the_rule(shop):
    shop.call("POST", "/items", {"item_id": "sold-out", "available": False})
    shop.call("DELETE", "/items/withdrawn")
    asked = {
        "ghost": {},
        "withdrawn": {},
        "sold-out": {},
        "i2": {},
        "i0": {"exclude": "i0"},
        "i1": {"category": "space"},
    }
    found = [shop.call("GET", f"/users/u0/recommendations/{item}", **query) for item, query in asked.items()]
    assert [each["rule"] for each in found] == [
        "unknown_item",
        "deleted",
        "unavailable",
        "seen",
        "excluded",
        "category",
    ]
    assert not any(each["eligible"] or each["rank"] for each in found)
    shop.call("DELETE", "/items/sold-out")
