from app.data import list_ids
from app.data.fields import DAY
from app.data.list_ids import ListOrigin
from app.serving.results import summarise
from app.store import events, results, users

FIRST_DAY = 20_000
HOME, MAIL = ListOrigin("home", "v1"), ListOrigin("mail", "v1")


def event(kind, day, origin=None, user="ann", item="dune", **more):
    time = None if day is None else int((FIRST_DAY + day) * DAY)
    list_id = origin and list_ids.new(origin)
    return {"user_id": user, "item_id": item, "type": kind, "timestamp": time, "list_id": list_id, **more}


def store(database, *rows):
    database.write(results.add_lists, {(HOME, FIRST_DAY): 1, (MAIL, FIRST_DAY): 1})
    database.write(events.add, rows)


def credit(database, *days):
    return {each["scenario"]: (each["events"], each["value"]) for each in database.read(summarise, *days)["scenarios"]}


def test_a_purchase_goes_to_the_last_list_that_led_to_its_item_within_the_window(database):
    store(
        database,
        event("purchase", 8, value=1.0),  # it arrives before the click that it followed
        event("click", 0, HOME),
        event("click", 2, MAIL),
        event("purchase", 1, value=2.0),
        event("purchase", -1, value=4.0),
        event("purchase", 9.1, value=8.0),
        event("purchase", 3, item="emma", value=16.0),
        event("purchase", 3, user="bob", value=32.0),
        event("view", 3),
        event("order_refunded", 3, value=64.0),
    )
    assert credit(database) == {"home": ({"click": 1, "purchase": 1}, 2), "mail": ({"click": 1, "purchase": 1}, 1)}
    assert credit(database, range(FIRST_DAY + 8, FIRST_DAY + 9)) == {"mail": ({"purchase": 1}, 1)}


def test_an_event_with_its_own_id_counts_once_and_a_return_takes_value_back(database):
    store(
        database,
        event("click", None, HOME),
        event("click", 0, HOME),
        event("purchase", 1, MAIL, value=30.0),
        event("return", 20, MAIL, value=10.0),
        event("return", 20.5, MAIL, value=-5.0),
    )
    assert credit(database) == {"home": ({"click": 2}, 0), "mail": ({"purchase": 1, "return": 2}, 15)}


def test_a_forged_id_neither_earns_credit_nor_takes_it_away(database):
    forged = ListOrigin("home", "never served")
    store(database, event("click", 0, HOME), event("click", 1, forged), event("purchase", 2, forged, value=5.0))
    assert credit(database) == {"home": ({"click": 1, "purchase": 1}, 5), "mail": ({}, 0)}


def test_credit_follows_a_merge_and_an_erasure(database):
    store(database, event("click", 0, HOME, user="visitor"), event("purchase", 1, value=5.0))
    database.write(users.merge, "ann", "visitor")
    assert credit(database)["home"] == ({"click": 1, "purchase": 1}, 5)
    database.write(users.erase, "ann")
    assert credit(database)["home"] == ({}, 0)
