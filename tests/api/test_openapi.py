import json
import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import jsonschema
import pytest

from app.api import examples
from tests.support.server import API_KEY

GENERATOR = shutil.which("openapi-python-client", path=f"{Path(sys.prefix, 'generator/bin')}:{os.environ['PATH']}")


@pytest.fixture(scope="module")
def document(trained):
    return trained.call("GET", "/openapi.json")


def operations(document):
    return [(path, operation) for path, methods in document["paths"].items() for operation in methods.values()]


def test_every_reply_is_typed_and_every_error_is_a_problem(document):
    for path, operation in operations(document):
        assert operation["summary"] and "422" in operation["responses"]
        for status, reply in operation["responses"].items():
            if status >= "400":
                shared = document["components"]["responses"][reply["$ref"].rpartition("/")[2]]
                assert list(shared["content"]) == ["application/problem+json"]
            elif status != "204":
                assert reply["content"] and all(each["schema"] for each in reply["content"].values()), path


def test_the_names_that_generated_clients_hold_are_kept(document):
    released = json.loads(Path(__file__).with_name("released_names.json").read_text())
    titles = {name: schema["title"] for name, schema in document["components"]["schemas"].items()}
    assert [name for name in released["schemas"] if titles.get(name) != name] == []
    assert set(released["operations"]) <= {operation["operationId"] for _, operation in operations(document)}


def test_it_says_which_routes_need_a_key(document):
    for path, operation in operations(document):
        assert operation["security"] == ([] if path.startswith("/health/") else [{"bearer": []}, {"header": []}])


@pytest.mark.parametrize("name", examples.SCHEMAS)
def test_an_example_fits_its_schema(document, name):
    [example] = document["components"]["schemas"][name]["examples"]
    jsonschema.Draft202012Validator({**document, "$ref": f"#/components/schemas/{name}"}).validate(example)


@pytest.mark.skipif(not GENERATOR, reason="`make install` installs openapi-python-client")
def test_a_generated_client_posts_ratings_and_reads_a_list(trained, tmp_path, monkeypatch):
    (tmp_path / "openapi.json").write_bytes(trained.get("/openapi.json").content)
    (tmp_path / "config.yml").write_text("post_hooks: []")
    command = [GENERATOR, "generate", "--path=openapi.json", "--config=config.yml", "--meta=none", "--fail-on-warning"]
    made = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert made.returncode == 0, made.stdout + made.stderr
    monkeypatch.syspath_prepend(tmp_path)
    package, models = import_module("nextpick_client"), import_module("nextpick_client.models")
    add_ratings = import_module("nextpick_client.api.ratings.add_ratings").sync
    recommend = import_module("nextpick_client.api.serving.recommend").sync

    with package.AuthenticatedClient(str(trained.base_url), API_KEY, httpx_args={"trust_env": False}) as client:
        rated = {"i0": 5, "i2": 5, "i4": 5, "i1": 1, "i3": 1}
        body = [models.Rating(user_id="generated/client", item_id=item, rating=stars) for item, stars in rated.items()]
        assert add_ratings(client=client, body=body).accepted == 5
        found = recommend("generated/client", client=client, n=3)
        assert [entry.item_id for entry in found.items] == trained.listed("generated%2Fclient", n=3)
        assert len(found.items) == 3 and not {entry.item_id for entry in found.items} & set(rated)
        assert recommend("generated/client", client=client, n=0).code == "invalid_input"
