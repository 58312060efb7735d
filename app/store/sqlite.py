import fcntl
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import URL, Table, create_engine, event

from app.store.dialect import Columns, Dialect


class SQLite(Dialect):
    begin_read = "BEGIN"
    begin_write = begin_migration = "BEGIN IMMEDIATE"
    clock = "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)"

    def __init__(self, path: Path, **options: Any) -> None:
        self.engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 30}, **options)
        self._threads = threading.Lock()
        self._processes = path.with_name(f"{path.name}.lock").open("ab")
        event.listen(self.engine, "connect", _configure)
        with self.turn_to_write(), self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    @contextmanager
    def turn_to_write(self) -> Iterator[None]:
        # SQLite's own lock is polled with sleeps, and ends before the checkpoint that a commit may run. Holding
        # this one throughout wakes waiters at once, and keeps a write from racing a checkpoint, which can
        # corrupt a database under SQLite before 3.51.3.
        with self._threads:
            fcntl.flock(self._processes, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(self._processes, fcntl.LOCK_UN)

    def translate(self, statement: str) -> str:
        return statement.replace("IN ?", "IN (SELECT value FROM json_each(?))")

    def list_parameter(self, values: Sequence[Any]) -> str:
        return orjson.dumps(values).decode()

    def insert(self, driver: Any, table: Table, columns: Columns, on_conflict: str) -> int:
        marks = ", ".join("?" * len(columns))
        statement = f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES ({marks}) {on_conflict}"
        return int(driver.executemany(statement, zip(*columns.values(), strict=True)).rowcount)

    def streaming_cursor(self, driver: Any) -> Any:
        return driver.cursor()


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")  # an erased user's bytes are overwritten
    connection.execute("PRAGMA journal_size_limit = 67108864")
