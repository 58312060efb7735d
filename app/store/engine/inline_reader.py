"""Short reads on the event loop itself, where they cost less than the hop to a thread."""

import math
import sqlite3
import time
from abc import ABC, abstractmethod
from typing import Any, cast

from app.store.engine.database import Database
from app.store.engine.transaction import Lookup, SqlRows

_MAX_SECONDS = 0.005
_STEPS_BETWEEN_CHECKS = 20_000  # about a thousand ratings
_CONNECTIONS = 4


class InlineReader(ABC):
    """Belongs to one thread. It only saves time: whatever goes wrong is left for the usual way to meet and name."""

    @staticmethod
    def at(database: Database) -> "InlineReader":
        return (_SQLiteReader if database.dialect.engine.name == "sqlite" else _PostgreSQLReader)(database)

    @abstractmethod
    async def rows(self, lookup: Lookup[Any]) -> SqlRows | None:
        """None if it could not be done at once."""

    @abstractmethod
    def close(self) -> None: ...


class _SQLiteReader(InlineReader):
    """In WAL mode a reader waits for no writer, and a read that runs long is given up."""

    def __init__(self, database: Database) -> None:
        self._dialect, self._connection = database.dialect, database.dialect.engine.connect()
        self._driver = cast(sqlite3.Connection, self._connection.connection.driver_connection)
        self._deadline = math.inf
        self._driver.execute("PRAGMA busy_timeout = 0")
        self._driver.set_progress_handler(lambda: time.monotonic() > self._deadline, _STEPS_BETWEEN_CHECKS)

    async def rows(self, lookup: Lookup[Any]) -> SqlRows | None:
        self._deadline = time.monotonic() + _MAX_SECONDS
        try:
            return cast(SqlRows, self._dialect.execute(self._driver, lookup.statement, lookup.parameters).fetchall())
        except sqlite3.Error:
            return None

    def close(self) -> None:
        if not self._connection.closed:
            self._connection.invalidate()  # its settings must not return to the pool
            self._connection.close()


class _PostgreSQLReader(InlineReader):
    """A few asynchronous connections, each opened when all before it are busy."""

    def __init__(self, database: Database) -> None:
        self._dialect, engine = database.dialect, database.dialect.engine
        self._psycopg, (_, self._options) = engine.dialect.loaded_dbapi, engine.dialect.create_connect_args(engine.url)
        self._idle: list[Any] = []
        self._room = _CONNECTIONS  # for further reads at once

    async def rows(self, lookup: Lookup[Any]) -> SqlRows | None:
        if self._room < 1:
            return None
        self._room -= 1
        connection = self._idle.pop() if self._idle else None
        try:
            connection = connection or await self._psycopg.AsyncConnection.connect(**self._options, autocommit=True)
            cursor = await self._dialect.execute(connection, lookup.statement, lookup.parameters)
            rows: SqlRows = await cursor.fetchall()
            self._idle.append(connection)
            connection = None
            return rows
        except self._psycopg.Error:
            return None
        finally:
            self._room += 1
            if connection:
                await connection.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().pgconn.finish()
