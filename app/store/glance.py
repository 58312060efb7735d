"""Short reads of SQLite on the caller's own thread, where they cost less than the hop to another."""

import math
import sqlite3
import time
from collections.abc import Callable
from typing import cast

from app.store.database import Database, Result
from app.store.transaction import Read

_MOST_SECONDS = 0.005
_STEPS_BETWEEN_CHECKS = 1000


class Glance:
    """Belongs to one thread. In WAL mode a reader waits for no writer, and a read that runs long is given up."""

    def __init__(self, database: Database) -> None:
        self._connection = database.dialect.engine.connect()
        self._driver = cast(sqlite3.Connection, self._connection.connection.driver_connection)
        self._transaction = Read(self._connection, database.dialect)
        self._deadline = math.inf
        self._driver.execute("PRAGMA busy_timeout = 0")
        self._driver.set_progress_handler(lambda: time.monotonic() > self._deadline, _STEPS_BETWEEN_CHECKS)

    @staticmethod
    def suits(database: Database) -> bool:
        return database.dialect.engine.name == "sqlite"

    def read(self, query: Callable[..., Result], *args: object) -> Result | None:
        """None if it could not be done at once. The query may use only `Read.sql` and `Read.scalar`."""
        try:
            self._driver.execute("BEGIN")
            self._deadline = time.monotonic() + _MOST_SECONDS
            return query(self._transaction, *args)
        except sqlite3.Error:
            return None
        finally:
            self._deadline = math.inf
            self._driver.rollback()

    def close(self) -> None:
        self._connection.invalidate()  # its settings must not return to the pool
        self._connection.close()
