"""Embeddings that users post, and those of the real text model, which is downloaded."""

import pytest

from app.config import Settings
from app.errors import ConfigurationError
from app.jobs.embedding import embed_missing
from app.store import items, text_embeddings
from tests.support.samples import checkerboard
from tests.support.server import eventually

MODEL = "Xenova/all-MiniLM-L6-v2"
TITLES = (
    ["Astronauts orbit Mars", "Rocket launch", "Alien galaxy", "Lunar base"],
    ["Baking sourdough", "Pasta sauces", "Grilled fish", "Vegetable soup"],
)


def most_like(server, item):
    return server.call("GET", f"/items/{item}/similar", n=1)["items"][0]


def test_a_posted_embedding_is_kept_and_used_at_once(serve):
    server = serve(forked=True)
    vectors = {"a": [1, 0.1], "b": [-1, 2], "c": [2.5, 0]}
    server.call("POST", "/items", [{"item_id": item, "embedding": vector} for item, vector in vectors.items()])
    assert most_like(server, "a")["item_id"] == "c"
    assert server.call("PATCH", "/items/c", {"title": "C"})["embedding"] == [2.5, 0]
    assert "embedding" not in server.call("PATCH", "/items/c", {"embedding": None})
    assert most_like(server, "a")["source"] == "popular"
    for bad in ([], ["1"], [[1]], [0] * 4097):
        reply = server.post("/items", json={"item_id": "a", "embedding": bad})
        assert reply.status_code == 422 and "embedding" in reply.json()["detail"]


def test_the_text_model_places_items_that_share_no_word(serve):
    pytest.importorskip("onnxruntime")
    server = serve(forked=True, text_model=MODEL)
    server.call("POST", "/ratings", checkerboard(60, 40))
    server.call("POST", "/items", [{"item_id": f"i{n}", "title": TITLES[n % 2][n // 2 % 4]} for n in range(40)])
    server.retrain()
    server.call("POST", "/items", {"item_id": "new", "title": "NASA spaceship"})

    def prefers(user, other):
        first, second = (server.call("GET", f"/users/{each}/recommendations/new") for each in (user, other))
        return first["source"] == "content" and first["rank"] < second["rank"]

    eventually(lambda: prefers("u0", "u1"))
    assert int(most_like(server, "new")["item_id"][1:]) % 2 == 0
    server.call("PATCH", "/items/new", {"title": "Cooking dinner"})
    eventually(lambda: prefers("u1", "u0"))


def test_an_embedding_lasts_as_long_as_its_description(database):
    def lacking(model="m"):
        return sorted(database.read(text_embeddings.lacking, model, -1))

    rows = [{"title": "A", "categories": ["x"]}, {"text": "B"}, {"title": "C", "embedding": [1.0]}, {}]
    database.write(items.upsert, [{"item_id": str(n), **row} for n, row in enumerate(rows, 1)])
    read = database.read(text_embeddings.texts, "m", lacking())
    assert read == {1: "A. x", 2: "B"}
    database.write(items.amend, "2", {"text": "edited while the model ran"})
    database.write(text_embeddings.put, "m", read, [[1], [2]])
    database.write(items.amend, "1", {"available": False, "attributes": {"price": 1}})
    assert (lacking(), lacking("another")) == ([2], [1, 2])
    database.write(items.amend, "1", {"title": "Z"})
    assert lacking() == [1, 2]


def test_a_folder_without_a_model_is_named(database, tmp_path):
    pytest.importorskip("onnxruntime")
    database.write(items.upsert, [{"item_id": "a", "title": "A"}])
    with pytest.raises(ConfigurationError, match=r"NEXTPICK_TEXT_MODEL: cannot load tokenizer\.json"):
        embed_missing(Settings(data_dir=tmp_path, text_model=str(tmp_path)), database)
