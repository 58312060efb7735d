import pytest

from tests.support.samples import checkerboard


def test_before_any_model_lists_are_popular_and_predictions_wait(serve):
    server = serve()
    assert server.listed("ann") == []
    ratings = [("ann", "a", 5), ("bob", "b", 5), ("cy", "b", 5), ("cy", "c", 1)]
    server.call("POST", "/ratings", [{"user_id": u, "item_id": i, "rating": r} for u, i, r in ratings])
    reply = server.call("GET", "/users/nobody/recommendations")
    assert [(entry["item_id"], entry["source"]) for entry in reply["items"]] == [(item, "popular") for item in "bac"]
    assert reply["model_version"] is None
    assert server.listed("cy") == ["a"]
    refused = server.get("/predict", params={"user_id": "ann", "item_id": "b"})
    assert (refused.status_code, refused.json()["code"]) == (503, "no_model")


@pytest.mark.parametrize("model", [None, "item_knn", "bias_svd", "svdpp"])
def test_predictions_and_lists_follow_taste(trained, model):
    named = {"model": model} if model else {}
    pairs = [{"user_id": "u0", "item_id": item} for item in ("i0", "i1")]
    liked, disliked = trained.call("POST", "/predict", {"pairs": pairs, **named})["predictions"]
    assert liked["rating"] > 3.7 and disliked["rating"] < 2.3 and liked["source"] == "model"
    assert trained.call("GET", "/predict", **pairs[0], **named) == liked
    entries = trained.call("GET", "/users/u0/recommendations", n=4, **named)["items"]
    assert {entry["item_id"] for entry in entries} == {"i0", "i6", "i12", "i18"}
    assert all(entry["predicted_rating"] > 3.5 for entry in entries)


def test_unknown_users_and_items_get_a_named_fallback(trained):
    pairs = [{"user_id": u, "item_id": i} for u, i in [("ghost", "i1"), ("u1", "ghost"), ("ghost", "ghost")]]
    predictions = trained.call("POST", "/predict", {"pairs": pairs})["predictions"]
    assert [each["source"] for each in predictions] == ["baseline"] * 3
    assert all(2 < each["rating"] < 4 for each in predictions)


def test_a_model_that_cannot_do_the_task_names_those_that_can(trained):
    reply = trained.get("/predict", params={"user_id": "u1", "item_id": "i1", "model": "popular"})
    assert reply.status_code == 422 and "bias_svd" in reply.json()["detail"]


def test_an_item_just_rated_leaves_the_list_and_returns_when_unrated(trained):
    first = trained.listed("u5")[0]
    trained.call("POST", "/ratings", {"user_id": "u5", "item_id": first, "rating": 5})
    assert first not in trained.listed("u5", n=100)
    assert first in trained.listed("u5", n=100, include_seen="true")
    trained.call("DELETE", f"/users/u5/ratings/{first}")
    assert first in trained.listed("u5")


def test_many_new_users_are_predicted_as_each_is_alone(trained):
    trained.call("POST", "/ratings", [row | {"user_id": f"new-{row['user_id']}"} for row in checkerboard(users=12)])
    pairs = [{"user_id": user, "item_id": "i0"} for number in range(12) for user in (f"new-u{number}", "u2")]
    together = trained.call("POST", "/predict", {"pairs": pairs})["predictions"]
    alone = [trained.call("GET", "/predict", **pair) for pair in pairs]
    assert [each["source"] for each in together] == ["fold_in", "model"] * 12
    assert [each["rating"] for each in together] == pytest.approx([each["rating"] for each in alone], abs=1e-3)
    assert together[0]["rating"] > 3.5 > 2.5 > together[2]["rating"]
