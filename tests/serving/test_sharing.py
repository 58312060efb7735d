"""Workers on one data folder map the same files of a large catalogue."""

import asyncio
import mmap
from pathlib import Path

import psutil
import pytest

from app.serving import sharing
from app.serving.service import Service
from app.serving.sharing import SharedPages
from app.store import items
from tests.support.server import eventually, nextpick


def pages(content):
    memory = mmap.mmap(-1, len(content))
    memory.write(content)
    return memory


def files(folder):
    return {str(path) for path in folder.glob("*-*")}


def mapped(server):
    return {each.path for each in psutil.Process(server.process.pid).memory_maps() if "/catalogue/" in each.path}


def test_a_change_to_shared_pages_stays_with_whoever_made_it(tmp_path):
    one, other = (SharedPages(tmp_path).like("ids", "cells", pages(b"the same bytes")) for _ in range(2))
    one[:3] = b"THE"
    [file] = files(tmp_path)
    assert (one[:8], other[:8], Path(file).read_bytes()[:8]) == (b"THE same", b"the same", b"the same")


def test_a_file_lasts_as_long_as_someone_maps_it(tmp_path):
    shared = SharedPages(tmp_path)
    held = [shared.like("ids", "cells", pages(b"the same bytes")) for _ in range(2)]
    for left in (1, 0):
        held.pop()
        shared.sweep()
        assert len(files(tmp_path)) == left


def test_a_file_that_a_crash_spoilt_is_written_again(tmp_path):
    SharedPages(tmp_path).like("ids", "cells", pages(b"the same bytes"))
    Path(*files(tmp_path)).write_bytes(b"the sa" + bytes(8))
    assert SharedPages(tmp_path).like("ids", "cells", pages(b"the same bytes"))[:] == b"the same bytes"


@pytest.mark.parametrize("database_url", [None])
def test_a_worker_that_cannot_write_the_files_serves_its_own_copy(settings, database, monkeypatch, caplog):
    monkeypatch.setattr(sharing, "FEWEST_ITEMS", 2)
    database.write(items.upsert, [{"item_id": name, "title": name.upper()} for name in "abc"])
    (settings.data_dir / "catalogue").touch()

    async def titles():
        service = Service(settings, database)
        async with service.running():
            return service.live.mirror.catalogue.titles.texts([1, 2, 3])

    assert asyncio.run(titles()) == ["A", "B", "C"] and "keeps its own copy" in caplog.text


def test_servers_come_to_share_one_copy_and_stay_fresh(serve, tmp_path):
    data, count = tmp_path / "data", sharing.FEWEST_ITEMS + 10
    rows = "".join(f"i{n},Title {n},c{n % 7}\n" for n in range(count))
    (tmp_path / "items.csv").write_text(f"item_id,title,categories\n{rows}")
    early = serve("--no-worker")
    assert nextpick(data, "import", "items", tmp_path / "items.csv").returncode == 0
    first_copy = eventually(lambda: len(held := mapped(early)) == 8 and held)

    early.call("PUT", "/items/i5", {"title": "Renamed", "categories": ["c5"]})
    early.call("PUT", "/items/newcomer", {"title": "New", "categories": ["c5"]})
    late = serve("--no-worker")
    eventually(lambda: mapped(early) == mapped(late) == files(data / "catalogue") != first_copy)

    late.call("PUT", "/items/i12", {"title": "Moved", "categories": ["c6"]})
    for server in (early, late):
        wish = {"candidates": ["i5", "i6", "i12", "i19", "newcomer"], "category": ["c5"]}
        found = {entry["item_id"]: entry["title"] for entry in server.call("POST", "/recommendations", wish)["items"]}
        assert found == {"i5": "Renamed", "i19": "Title 19", "newcomer": "New"}
