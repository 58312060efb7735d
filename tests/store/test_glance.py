import asyncio

import pytest

from app.store import users
from app.store.engine import inline_reader
from app.store.engine.inline_reader import InlineReader
from app.store.engine.transaction import Lookup
from app.store.feeds import changes

ONLY_POSTGRESQL = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"


@pytest.fixture
def quick(database):
    quick = InlineReader.at(database)
    yield quick
    quick.close()


def rows(quick, statement):
    return quick.rows(Lookup(statement, [], list))


def test_each_read_sees_the_latest_commit_even_after_one_that_failed(database, quick, monkeypatch):
    monkeypatch.setattr(inline_reader, "_MAX_SECONDS", 60)
    lookup = changes.since(changes.Cursor())

    async def check():
        for count in (1, 2):
            database.write(users.upsert, [{"user_id": f"u{count}"}])
            assert len(lookup.answer(await quick.rows(lookup)).users) == count
            assert await rows(quick, "SELECT 1 FROM nowhere") is None

    asyncio.run(check())


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_sqlite_gives_up_a_read_that_would_hold_the_loop(quick):
    endless = "WITH RECURSIVE steps(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM steps) SELECT count(*) FROM steps"
    assert asyncio.run(rows(quick, endless)) is None


@ONLY_POSTGRESQL
def test_a_crowd_opens_few_connections_and_those_are_kept(quick):
    async def check():
        first, second = [
            await asyncio.gather(*(rows(quick, "SELECT pg_backend_pid()") for _ in range(9))) for _ in "12"
        ]
        assert first.count(None) == 5
        assert {each[0] for each in filter(None, first)} >= {each[0] for each in filter(None, second)} != set()

    asyncio.run(check())


@ONLY_POSTGRESQL
def test_a_connection_that_the_server_closed_is_replaced(database, quick):
    async def check():
        assert await rows(quick, "SELECT 1") == [(1,)]
        database.look_up(Lookup(f"SELECT pg_terminate_backend(pid, 5000) {OTHERS}", [], list))
        assert [await rows(quick, "SELECT 1") for _ in range(2)] == [None, [(1,)]]

    asyncio.run(check())
