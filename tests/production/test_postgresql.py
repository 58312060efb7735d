"""What befalls a PostgreSQL server in production: a failover, a freeze, a lock, a pooler."""

import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from urllib.parse import quote

import psutil
import psycopg
import pytest
from sqlalchemy import make_url

from app.config import Settings
from app.errors import Unavailable
from app.store import ratings, state, versions
from app.store.engine import postgresql, postgresql_connection
from app.store.engine.database import Database
from app.store.engine.migration import open_store
from app.store.engine.transaction import Lookup
from tests.production.test_faults import RATING, assert_unavailable
from tests.support.load import QUICK, first_model, served_version
from tests.support.postgres import Cluster
from tests.support.server import eventually

ONLY_POSTGRESQL = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


@pytest.fixture
def cluster(postgres):
    """One of the test's own, so that a copy of it is small."""
    cluster = Cluster()
    yield cluster
    cluster.remove()


def source(server, user):
    return server.call("GET", f"/users/{user}/recommendations")["items"][0]["source"]


def test_after_a_failover_to_an_earlier_copy_nobody_is_served_anothers_list(cluster, serve, tmp_path):
    hosts = ",".join(f"{quote(str(folder), safe='')}:5432" for folder in (tmp_path, cluster.folder))  # one is down
    url = f"postgresql://test@{hosts}/{make_url(single := cluster.new_database()).database}"
    server = serve(database_url=single, forked=True)
    version = first_model(server)
    cluster.take_base_backup()
    server.call("POST", "/ratings", {"user_id": "alice", "item_id": "i0", "rating": 5})
    assert server.retrain(**QUICK)["model_version"] == served_version(server) != version
    with closing(Database(Settings(data_dir=tmp_path / "other", database_url=url))) as other_replica:
        lost = other_replica.read(state.get)

        server.signal_all(signal.SIGSTOP)  # so the counter has caught up by the time it looks
        cluster.fail_over()
        with pytest.raises(Unavailable, match="read-only"):
            Database(Settings(data_dir=tmp_path / "other", database_url=single)).write(state.put, pinned=False)
        cluster.promote()
        for item in ("i1", "i2"):
            other_replica.write(ratings.post, [[{"user_id": "bob", "item_id": item, "rating": 5}]])
        assert other_replica.read(state.get).sequence > lost.sequence
        with pytest.raises(Unavailable, match="earlier copy"):
            other_replica.write(versions.publish, "trained-on-alice", lost, {})
        server.signal_all(signal.SIGCONT)

    eventually(lambda: "read again" in server.log, 30)
    assert served_version(server) == version
    assert (source(server, "alice"), source(server, "bob")) == ("popular", "fold_in")
    withdrawn = server.listed("u0")[0]
    server.call("POST", "/items", {"item_id": withdrawn, "available": False})
    assert withdrawn not in server.listed("u0")
    server.call("DELETE", "/users/bob")
    assert source(server, "bob") == "popular"

    cluster.stop()  # a plain restart loses nothing, so nothing is read again
    cluster.start()
    eventually(lambda: server.post("/ratings", json={**RATING, "user_id": "carol"}).is_success)
    eventually(lambda: source(server, "carol") == "fold_in")
    assert server.log.count("read again") == 1
    server.kill()


@contextmanager
def frozen(cluster, url):
    server = psutil.Process(int((cluster.folder / "data/postmaster.pid").read_text().split()[0]))
    server.suspend()
    processes = [server, *server.children()]
    try:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


@contextmanager
def locked(cluster, url):
    with psycopg.connect(url) as connection:
        connection.execute("LOCK state, users, items, ratings, events, jobs, versions")
        yield


def shorten_waits():
    postgresql._LOCK_TIMEOUT = "1s"
    postgresql._TIMEOUTS["connect_timeout"] = "2"
    postgresql_connection._SILENCE_SECONDS = 0.5


@ONLY_POSTGRESQL
def test_a_frozen_or_locked_database_holds_up_no_request(replicas, postgres, database_url):
    server = replicas.serve(forked=shorten_waits)
    version = first_model(server)
    server.timeout = 20  # only ends a hang
    for fault in (frozen, locked):
        server.call("POST", "/ratings", RATING)  # u0's next list needs the database
        with fault(postgres, database_url), ThreadPoolExecutor(8) as threads:
            writes = [threads.submit(server.post, "/ratings", json=RATING) for _ in range(4)]
            writes += [threads.submit(server.put, f"/users/new{n}", json={}) for n in range(4)]
            assert server.listed("u0") and served_version(server) == version
            eventually(lambda: not server.call("GET", "/health/ready")["database"], 20)
            assert server.get("/metrics").is_success
            for write in writes:
                assert_unavailable(write.result())
        eventually(lambda: server.call("GET", "/health/ready")["database"])
        assert server.get("/users/new0").status_code == 404


@ONLY_POSTGRESQL
def test_a_long_statement_on_a_sound_server_is_waited_for(database, monkeypatch):
    monkeypatch.setattr(postgresql_connection, "_SILENCE_SECONDS", 0.05)
    assert database.look_up(Lookup("SELECT 1 FROM pg_sleep(0.4)", [], list)) == [(1,)]


@pytest.fixture
def pgbouncer(postgres):
    """The URL of an empty database behind PgBouncer in transaction mode, on a socket in the cluster's folder."""
    if not (program := shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")):
        pytest.skip("PgBouncer is not installed")
    folder, url = postgres.folder, postgres.new_database()
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={folder} user=test\n[pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = 6432\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
    )
    with subprocess.Popen([program, "--quiet", folder / "pgbouncer.ini"], user=postgres.user) as process:
        try:
            eventually((folder / ".s.PGSQL.6432").exists, 20)
            yield f"{url}&port=6432"
        finally:
            process.terminate()


def test_everything_works_behind_pgbouncer(pgbouncer, serve, tmp_path):
    server = serve(database_url=pgbouncer, forked=True)
    first_model(server)

    def visit(number):
        server.call("POST", "/ratings", {**RATING, "user_id": f"new{number}"})
        assert RATING["item_id"] not in server.listed(f"new{number}")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(visit, range(40)))
    assert server.get("/admin/export/ratings").text.count("\nnew") == 40
    assert "Traceback" not in server.log
    open_store(Settings(data_dir=tmp_path / "reader", database_url=pgbouncer), create=False).close()
