"""Random boosts, pins, caps and exploration, against a plain model of what they do to a list."""

import json
from collections import Counter
from random import Random

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from tests.support.samples import checkerboard
from tests.support.server import Server

RATED, NEW = 60, 120  # together more than one stretch of `diversity`
SOLD_OUT, DISLIKED = {"i4", "i70"}, "i8"
PAST, FUTURE = "2020-01-01", "2999-01-01"


def described(number):
    random = Random(number)
    attributes = {"price": number % 10, "tags": random.sample(["a", "b", "c", 1, True], random.randrange(3))}
    if number % 7:
        attributes |= {"brand": f"b{random.randrange(12)}", "parent": number // 3}
    fields = {"categories": ["xyz"[number % 3]], "attributes": attributes, "available": f"i{number}" not in SOLD_OUT}
    return {"item_id": f"i{number}", **fields}


ITEMS = {f"i{number}": described(number) for number in range(RATED + NEW)}
LITTLE_MET = set(list(ITEMS)[RATED:])

items, categories = st.sampled_from(list(ITEMS)), st.sampled_from("xyz")
dates = st.sampled_from([{}, {}, {"from": PAST, "until": FUTURE}, {"until": PAST}, {"from": FUTURE}])
boosts = st.builds(
    lambda target, factor, period: {**target, "factor": factor, **period},
    st.fixed_dictionaries({"item_ids": st.lists(items, min_size=1, max_size=5)})
    | st.fixed_dictionaries({"category": categories}, optional={"where": st.just({"price": {"lt": 3}})}),
    st.sampled_from([2**-10, 0.5, 1.5, 2, 16, 2**20]),
    dates,
)
pins = st.lists(
    st.builds(
        lambda item, position, period: {"item_id": item, "position": position, **period},
        items | st.sampled_from([*sorted(SOLD_OUT), DISLIKED, "unheard-of"]),
        st.integers(1, 12) | st.integers(1, 200),
        dates,
    ),
    max_size=4,
    unique_by=(lambda pin: pin["item_id"], lambda pin: pin["position"]),
)
RULES = {
    "boost": st.lists(boosts, min_size=1, max_size=3),
    "pin": pins,
    "cap": st.dictionaries(st.sampled_from(["brand", "parent", "tags"]), st.integers(1, 3), min_size=1, max_size=2),
    "explore": st.sampled_from([0.1, 0.25, 1]),
}
OPTIONS = {
    "model": st.sampled_from(["item_knn", "bias_svd"]),
    "exclude_category": categories,
    "include_seen": st.just(True),
    "diversity": st.just(0.6),
}
subjects = st.sampled_from([{"user_id": "picky"}, {"user_id": "stranger"}, {"item_id": "i1"}])
bases = st.sampled_from(["for_you", "for_you", "similar", "bought_together", "best_sellers", "new", "buy_again"])


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("shop"), forked=True)
    own = [{"user_id": "picky", "item_id": item, "rating": r} for item, r in {"i0": 5, "i2": 5, DISLIKED: 0}.items()]
    server.call("POST", "/ratings", checkerboard(40, RATED) + own)
    server.call("POST", "/items", list(ITEMS.values()))
    server.retrain(models={"item_knn": {}, "bias_svd": {}})
    yield server
    server.stop()


def listed(shop, **body):
    return [entry["item_id"] for entry in shop.call("POST", "/recommendations", {"n": 1000, **body})["items"]]


def in_force(rules):
    return [rule for rule in rules if rule.get("from") != FUTURE and rule.get("until") != PAST]


def factor_of(item, rules, disliked):
    factor, fields = 1, ITEMS[item]
    for boost in in_force(rules.get("boost", ())):
        cheap_enough = "where" not in boost or fields["attributes"]["price"] < 3
        if item in boost.get("item_ids", ()) or (boost.get("category") in fields["categories"] and cheap_enough):
            factor *= boost["factor"]
    return min(factor, 1) if item in disliked else factor


def capped_values(item, rules):
    held = ((name, ITEMS[item]["attributes"].get(name, [])) for name in rules.get("cap", ()))
    return [(name, json.dumps(each)) for name, value in held for each in (value if type(value) is list else [value])]


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(
    subjects,
    bases,
    st.fixed_dictionaries({}, optional=OPTIONS),
    st.fixed_dictionaries({}, optional=RULES),
    st.randoms(use_true_random=True),
)
@example(
    {"user_id": "picky"},
    "for_you",
    {"include_seen": True},
    {"pin": [{"item_id": DISLIKED, "position": 1}], "boost": [{"item_ids": [DISLIKED], "factor": 1000}]},
    Random(0),
)
def test_lists_keep_to_their_rules(shop, subject, base, options, rules, random):
    shop.call("PUT", "/admin/scenarios/random", {"base": base, **options, **rules})
    options = {"scenario": base, **options}
    plain, whole = listed(shop, **subject, **options), listed(shop, **subject, scenario="random")
    disliked = {DISLIKED} if subject.get("user_id") == "picky" else set()
    assert len(set(whole)) == len(whole) and set(whole) <= set(plain) and not SOLD_OUT & set(whole)

    # Pages of any size, asked for with the rules in the body, make up the same list.
    paged = []
    while page := listed(shop, **subject, **options, **rules, offset=len(paged), n=random.randint(1, 3 + len(paged))):
        paged += page
    assert paged == whole

    # Pins sit where they were put, or last if the list is shorter than that.
    allowed = (pin for pin in in_force(rules.get("pin", ())) if pin["item_id"] in set(plain) - disliked)
    pinned = {pin["item_id"]: pin["position"] for pin in sorted(allowed, key=lambda pin: pin["position"])}
    others = [item for item in whole if item not in pinned]
    expected = others.copy()
    for item, position in pinned.items():
        expected.insert(position - 1, item)
    assert whole == expected

    # Caps hold, and an item is missing only if one is used up.
    counted = [*pinned, *([subject["item_id"]] if "item_id" in subject else [])]
    counts = Counter(value for item in counted for value in capped_values(item, rules))

    def take(item, counts):
        values = capped_values(item, rules)
        room = all(counts[value] < rules["cap"][value[0]] for value in values)
        counts.update(values * room)
        return room

    used = counts.copy()
    assert all(take(item, used) for item in others)
    assert not any(take(item, used) for item in set(plain) - set(whole))

    # A boost divides an item's rank.
    factors = {item: factor_of(item, rules, disliked) for item in plain}
    if "explore" not in rules and not ("diversity" in options and "boost" in rules):
        ranks = {item: (rank / factors[item], -factors[item]) for rank, item in enumerate(plain, 1)}
        assert others == [item for item in sorted(plain, key=ranks.get) if item not in pinned and take(item, counts)]

    # "Why not" agrees with the list.
    for item in {*pinned, *whole[:2], *random.sample(list(ITEMS), 4)} if "user_id" in subject else ():
        standing = shop.call("GET", f"/users/{subject['user_id']}/recommendations/{item}", scenario="random")
        assert standing["eligible"] == (item in whole)
        assert standing["rank"] == (whole.index(item) + 1 if item in whole else None)
        if item not in whole:
            assert (standing["rule"] == "cap") == (item in plain) and standing["rule"]
        elif standing["rule"] == "explore":
            assert "explore" in rules and item in LITTLE_MET
        else:
            assert standing["rule"] == ("pin" if item in pinned else "boost" if factors[item] != 1 else None)


@pytest.mark.parametrize("share", [0.1, 0.3, 1])
def test_explore_gives_its_share_of_places_to_items_that_few_have_met(shop, share):
    drawn = []
    for user in ("u0", "u1"):
        entries = shop.call("POST", "/recommendations", {"user_id": user, "explore": share, "n": 20})["items"]
        drawn.append({entry["item_id"] for entry in entries if entry.get("rule") == "explore"})
        assert len(drawn[-1]) == round(20 * share) and drawn[-1] <= LITTLE_MET
    assert drawn[0] != drawn[1]


def test_a_cap_of_one_removes_the_variants_of_the_item_asked_about(shop):
    shop.call("PUT", "/admin/scenarios/others", {"base": "similar", "cap": {"parent": 1}})
    plain, capped = (
        {entry["item_id"] for entry in shop.call("GET", "/items/i9/similar", n=1000, scenario=scenario)["items"]}
        for scenario in ("similar", "others")
    )
    assert {"i10", "i11"} <= plain and not {"i10", "i11"} & capped


def test_why_not_names_the_cap_and_the_place_without_it(shop):
    shop.call("PUT", "/admin/scenarios/varied", {"cap": {"parent": 9, "brand": 1}})
    plain, capped = listed(shop, user_id="u0"), listed(shop, user_id="u0", scenario="varied")
    rank, item = next((rank, item) for rank, item in enumerate(plain, 1) if item not in capped)
    detail = shop.call("GET", f"/users/u0/recommendations/{item}", scenario="varied")["detail"]
    assert "'brand'" in detail and f"number {rank}." in detail


def test_no_rule_adds_to_a_list_of_the_users_own_items(shop):
    rules = {"pin": [{"item_id": "i3", "position": 1}], "boost": [{"item_ids": "i5", "factor": 99}], "explore": 1}
    shop.call("PUT", "/admin/scenarios/again", {"base": "buy_again", **rules})
    assert sorted(listed(shop, user_id="picky", scenario="again")) == ["i0", "i2"]
    assert shop.call("GET", "/users/picky/recommendations/i3", scenario="again")["rule"] == "scenario"
