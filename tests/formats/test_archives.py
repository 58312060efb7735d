"""What released formats wrote, as kept by `record.py`, opens whole."""

import json
import subprocess
import tarfile

import pytest

from app.ranking.scenarios import BUILT_IN
from tests.formats.record import ARCHIVES, scores
from tests.support.load import QUICK
from tests.support.postgres import find_binaries

RELEASED = [("0001", 1)]  # formats of the store and of snapshots


def holds(found, recorded):
    """A later version may add fields."""
    if isinstance(recorded, dict):
        return all(name in found and holds(found[name], value) for name, value in recorded.items())
    if isinstance(recorded, list):
        return len(found) == len(recorded) and all(map(holds, found, recorded))
    return found == recorded


def check_scores(server, by_model):
    for model, recorded in by_model.items():
        if model == "popular":  # it now counts the like that each archive got after its training
            recorded = {pair: score + pair.endswith(" i0") for pair, score in recorded.items()}
        assert scores(server, model) == pytest.approx(recorded, rel=1e-2, abs=1e-2), model


@pytest.mark.parametrize("archive", sorted(ARCHIVES.glob("*-snapshot*.tar.xz")), ids=lambda path: path.name)
def test_a_store_and_a_snapshot_of_a_released_format_open_whole(archive, serve, tmp_path, request):
    data, database_url = tmp_path / "data", None
    with tarfile.open(archive) as packed:
        packed.extractall(data, filter="data")
    if (dump := data / "store.sql").exists():
        database_url = request.getfixturevalue("postgres").new_database()
        load = [find_binaries() / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file", dump, database_url]
        subprocess.run(load, check=True, stdout=subprocess.DEVNULL)
    expected, server = json.loads((data / "expected.json").read_text()), serve(database_url=database_url, forked=True)

    stats = server.call("GET", "/admin/stats")
    assert (stats["model_version"], stats["model_fault"], stats["rating_scale"]) == (expected["version"], None, [1, 5])
    for path, recorded in expected["records"].items():
        assert holds(server.call("GET", path), recorded), path
    check_scores(server, expected["scores"])
    for scenario in BUILT_IN:
        assert server.listed("u1", scenario=scenario, explain=True) or scenario == "recently_viewed", scenario
    assert server.call("GET", "/items/i1/users")["model_version"] == expected["version"]
    assert server.retrain(**QUICK)["data"]["ratings"] == stats["ratings"]


def test_every_released_format_is_on_record():
    for store, snapshot in RELEASED:
        assert len(list(ARCHIVES.glob(f"*-store{store}-snapshot{snapshot}.tar.xz"))) == 2
