"""Workers on one data folder map the same files of a large catalogue."""

import asyncio
import fcntl
import mmap
import resource
import shutil
from contextlib import contextmanager
from unittest.mock import patch

import psutil
import pytest

from app.config import Settings
from app.serving import shared_pages, sharing
from app.serving.shared_pages import SharedPages
from app.serving.sharing import Sharing
from app.serving.store_cache import StoreCache
from app.store import items
from app.store.engine.migration import open_store
from tests.support.server import eventually, nextpick


def pages(content):
    memory = mmap.mmap(-1, len(content))
    memory.write(content)
    return memory


def files(folder):
    return {str(path) for path in folder.glob("*.pages")}


def mapped(server):
    return {each.path for each in psutil.Process(server.process.pid).memory_maps() if "/catalogue/" in each.path}


def test_a_change_to_shared_pages_stays_with_whoever_made_it(tmp_path):
    (_, one), (name, other) = (SharedPages(tmp_path).like(pages(b"the same bytes")) for _ in range(2))
    one[:3] = b"THE"
    assert (one[:8], other[:8], (tmp_path / name).read_bytes()[:8]) == (b"THE same", b"the same", b"the same")


def test_a_file_lasts_as_long_as_someone_maps_it(tmp_path):
    shared = SharedPages(tmp_path)
    held = [shared.like(pages(b"the same bytes")) for _ in range(2)]
    for left in (1, 0):
        held.pop()
        assert len(shared.in_use()) == len(files(tmp_path)) == left


def test_a_file_that_a_crash_spoilt_is_written_again(tmp_path):
    name = SharedPages(tmp_path).like(pages(b"the same bytes"))[0]
    (tmp_path / name).write_bytes(b"the sa" + bytes(8))
    assert SharedPages(tmp_path).like(pages(b"the same bytes"))[1][:] == b"the same bytes"


@pytest.fixture
def worker(tmp_path, monkeypatch):
    """A mirror of three items, which count as many, and what shares it in `tmp_path`."""
    monkeypatch.setattr(sharing, "MIN_ITEMS", 2)
    database = open_store(Settings(data_dir=tmp_path / "data"))
    database.write(items.upsert, [{"item_id": name, "title": f"{name} title"} for name in "abc"])
    store_cache = StoreCache(database)
    asyncio.run(store_cache.sync())
    yield store_cache, Sharing(store_cache, tmp_path)
    store_cache.close()
    database.close()


@contextmanager
def little_room(folder):
    with patch.object(shared_pages, "LEFT_FREE", shutil.disk_usage(folder).total):
        yield "nearly full"


@contextmanager
def failing_writes(_):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        yield "too large"
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def stalled_peer(folder):
    with (folder / "lock").open("ab") as lock, patch.object(shared_pages, "_PATIENCE_SECONDS", 0.05):
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield "another process holds"


@pytest.mark.parametrize("trouble", [little_room, failing_writes, stalled_peer])
def test_a_worker_in_trouble_keeps_its_own_copy_and_tries_again(worker, tmp_path, caplog, trouble):
    store_cache, shared = worker
    with trouble(tmp_path) as cause:
        asyncio.run(shared.look())
    assert cause in caplog.text and not files(tmp_path)
    assert store_cache.catalogue.titles.texts([1, 3]) == ["a title", "c title"]
    asyncio.run(shared.look())
    assert files(tmp_path) and store_cache.catalogue.titles.texts([1, 3]) == ["a title", "c title"]


def test_a_peer_that_never_follows_causes_ever_fewer_copies(worker, tmp_path):
    (store_cache, shared), copies = worker, set()
    name, _stale = SharedPages(tmp_path).like(pages(b"a stalled worker's copy"))
    for number in range(64):
        asyncio.run(shared.look(number))
        copies.add(store_cache.catalogue.ids.arrays[1].base.obj)
    assert len(copies) == 6 and str(tmp_path / name) in files(tmp_path)


def test_servers_come_to_share_one_copy_and_stay_fresh(serve, tmp_path):
    data, count = tmp_path / "data", sharing.MIN_ITEMS + 10
    rows = "".join(f"i{n},Title {n},c{n % 7}\n" for n in range(count))
    (tmp_path / "items.csv").write_text(f"item_id,title,categories\n{rows}")
    early = serve("--no-worker")
    assert nextpick(data, "import", "items", tmp_path / "items.csv").returncode == 0
    first_copy = eventually(lambda: len(held := mapped(early)) == 8 and held)

    early.call("PUT", "/items/i5", {"title": "Renamed", "categories": ["c5"]})
    late = serve("--no-worker")
    eventually(lambda: mapped(early) == mapped(late) == files(data / "catalogue") != first_copy)

    late.call("PUT", "/items/i12", {"title": "Moved", "categories": ["c6"]})
    early.call("PUT", "/items/newcomer", {"title": "New", "categories": ["c5"]})
    for server in (early, late):
        wish = {"candidates": ["i5", "i6", "i12", "i19", "newcomer"], "category": ["c5"]}
        found = {entry["item_id"]: entry["title"] for entry in server.call("POST", "/recommendations", wish)["items"]}
        assert found == {"i5": "Renamed", "i19": "Title 19", "newcomer": "New"}
        server.stop()
        assert '"level":"error"' not in server.log
