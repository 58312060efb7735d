"""Short SQLite reads on the event loop itself, where they cost less than the hop to a thread."""

import math
import sqlite3
import time
from typing import Any, cast

from app.store.engine.sqlite import SQLite
from app.store.engine.transaction import Lookup, SqlRows

_MAX_SECONDS = 0.005
_STEPS_BETWEEN_CHECKS = 20_000  # about a thousand ratings


class InlineReader:
    """A connection that never holds up its thread: it waits for no lock, and gives up a read that runs long."""

    def __init__(self, dialect: SQLite) -> None:
        self._dialect, self._connection = dialect, dialect.engine.connect()
        self._driver = cast(sqlite3.Connection, self._connection.connection.driver_connection)
        self._deadline = math.inf
        self._driver.execute("PRAGMA busy_timeout = 0")
        self._driver.set_progress_handler(lambda: time.monotonic() > self._deadline, _STEPS_BETWEEN_CHECKS)

    def rows(self, lookup: Lookup[Any]) -> SqlRows | None:
        """The lookup's rows, or None if the caller should run it in a thread, which also reports any error."""
        self._deadline = time.monotonic() + _MAX_SECONDS
        try:
            return cast(SqlRows, self._dialect.execute(self._driver, lookup.statement, lookup.parameters).fetchall())
        except sqlite3.Error:
            return None

    def close(self) -> None:
        if not self._connection.closed:
            self._connection.invalidate()  # its settings must not return to the pool
            self._connection.close()
