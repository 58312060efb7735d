from importlib.util import find_spec

import pytest

from app.models.registry import MODELS
from tests.support.samples import START, checkerboard

needs_extra = pytest.mark.skipif(not find_spec("jax"), reason="needs the text extra")


def added(server):
    return {model["name"]: model["added"] for model in server.call("GET", "/admin/models")["models"] if model["added"]}


def test_every_model_is_listed_with_its_settings(trained):
    models = {model["name"]: model for model in trained.call("GET", "/admin/models")["models"]}
    assert list(models) == list(MODELS)
    assert "Zhou" in models["als"]["description"]
    assert models["als"]["settings_schema"]["properties"]["factors"]["default"] == MODELS["als"]().factors


def test_removing_a_model_that_does_not_exist_names_those_that_do(trained):
    reply = trained.delete("/admin/models/alz")
    assert (reply.status_code, reply.json()["code"]) == (404, "unknown_model")
    assert "als" in reply.json()["detail"]


def test_an_added_model_is_fitted_until_it_is_removed(serve):
    server = serve(forked=True, models='{"bias_svd": {}}')
    server.call("POST", "/ratings", checkerboard())
    server.retrain(models={"nmf": {"factors": 3}})
    assert added(server) == {"nmf": {"factors": 3}}
    assert server.retrain()["models"]["nmf"]["settings"]["factors"] == 3
    for _ in range(2):
        assert server.delete("/admin/models/nmf").status_code == 204
    assert added(server) == {}
    assert "nmf" not in server.retrain()["models"]
    assert server.get("/predict", params={"user_id": "u0", "item_id": "i0", "model": "nmf"}).status_code == 422


@needs_extra
def test_conv_mf_is_refused_at_once_when_no_item_has_text(serve):
    refusal = serve(forked=True).post("/admin/retrain", json={"models": {"conv_mf": {}}})
    assert (refusal.status_code, refusal.json()["code"]) == (422, "no_text")


@needs_extra
def test_every_model_and_every_extension_is_served(serve):
    server = serve(forked=True)
    server.call("POST", "/ratings", checkerboard())
    server.call("POST", "/items", [{"item_id": f"i{n}", "text": ("war ship", "love song")[n % 2]} for n in range(22)])
    server.call("POST", "/users", [{"user_id": f"u{n}", "attributes": {"odd": bool(n % 2)}} for n in range(42)])
    views = [(f"u{user}", item) for user in range(40) for item in range(user % 2, 20, 2)] + [("v", 2), ("v", 4)]
    server.call("POST", "/events", [{"user_id": user, "item_id": f"i{item}", "type": "view"} for user, item in views])
    server.retrain(
        models={name: {} for name in MODELS} | {"conv_mf": {"embedding": 8, "filters": 8}}, only=True, force=True
    )

    def rating(model, user, item, **query):
        return server.call("GET", "/predict", model=model, user_id=user, item_id=item, **query)["rating"]

    for name in MODELS:
        assert server.call("GET", "/users/u0/recommendations", model=name, explain="true")["model"] == name
    for name in ("user_knn", "item_knn", "svd", "funk_svd", "pmf", "als", "bias_svd", "svdpp", "time_svdpp", "conv_mf"):
        assert rating(name, "u0", "i0") > rating(name, "u0", "i1"), name
    assert rating("conv_mf", "u0", "i20") > rating("conv_mf", "u0", "i21") + 0.5
    assert rating("svdpp", "u40", "i0") > rating("svdpp", "u41", "i0") + 0.5
    assert rating("svdpp", "v", "i0") > rating("svdpp", "v", "i1")
    assert rating("time_svdpp", "u0", "i0", at=START) != rating("time_svdpp", "u0", "i0", at=START + 10**7)
