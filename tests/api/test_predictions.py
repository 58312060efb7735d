import time

from tests.support.samples import START


def test_no_at_and_the_present_time_give_the_same_rating(trained):
    now = int(time.time())
    ratings = [{"user_id": "gloomy", "item_id": f"i{n}", "rating": 5, "timestamp": START + n} for n in range(6)]
    ratings += [{"user_id": "gloomy", "item_id": f"i{n}", "rating": 1, "timestamp": now} for n in range(6, 12)]
    trained.call("POST", "/ratings", ratings)
    pair = {"user_id": "gloomy", "item_id": "i13"}
    pairs = [pair, pair | {"at": now}, pair | {"at": now + 86_400}, pair | {"at": START}]
    singly = [trained.call("GET", "/predict", **each)["rating"] for each in pairs]
    together = [each["rating"] for each in trained.call("POST", "/predict", {"pairs": pairs})["predictions"]]
    assert singly == together
    assert singly[0] == singly[1] == singly[2] < singly[3]
