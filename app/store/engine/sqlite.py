"""SQLite: one file, in write-ahead-log mode, with one writer at a time."""

import sqlite3
import stat
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from sqlalchemy import URL, ColumnElement, Table, create_engine, event

from app.data.arrays import Array
from app.errors import ConfigurationError
from app.locks import file_lock
from app.store.engine.dialect import Columns, Dialect

_ROWS_PER_STATEMENT = 64, 1  # a statement of many rows keeps its place in the tree, and runs four times as fast
_BULK_CACHE_KIB = 32_768  # new ids land all over their index
_PURGE_WAIT_SECONDS = 0.1  # for readers; short, because every writer waits meanwhile
_PURGE_RETRY_SECONDS = 1
_MIN_VERSION = (3, 32)  # for `iif`, and for over 999 parameters in a statement


class SQLite(Dialect):
    begin_read = "BEGIN"
    begin_write = begin_migration = "BEGIN IMMEDIATE"
    clock = "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)"
    instance = "(SELECT CAST(schema_version AS TEXT) FROM pragma_schema_version)"  # `.restore` raises it

    def __init__(self, path: Path, **options: Any) -> None:
        if sqlite3.sqlite_version_info < _MIN_VERSION:
            raise ConfigurationError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and Nextpick needs 3.32 or later:"
                " use a newer Python, or set NEXTPICK_DATABASE_URL to a PostgreSQL database"
            )
        _make_private(path)
        self.engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 30}, **options)
        self._lock_path = path.with_name(f"{path.name}.lock")
        self._path = path
        self._retry: threading.Timer | None = None  # of a purge; guarded by the write lock
        event.listen(self.engine, "connect", _configure)
        with self.write_lock(), self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def write_lock(self) -> AbstractContextManager[object]:
        # SQLite's own lock is polled with sleeps, and ends before the checkpoint that a commit may run. Holding
        # this one throughout wakes waiters at once, and keeps a write from racing a checkpoint, which can
        # corrupt a database under SQLite before 3.51.3.
        return file_lock(self._lock_path)

    def purge_deleted(self) -> None:
        """Empty the write-ahead log, which holds pages as they were before a deletion overwrote them."""
        with self.write_lock():
            if not self._retry:
                self._empty_log()

    def _retry_purge(self) -> None:
        with self.write_lock():
            if self._retry:
                self._empty_log()

    def _empty_log(self) -> None:
        busy, self._retry = True, None
        with (
            suppress(sqlite3.OperationalError),
            closing(sqlite3.connect(self._path, timeout=_PURGE_WAIT_SECONDS)) as driver,
        ):
            _configure(driver, None)
            busy, _, _ = driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if busy:  # an export or a retrain still reads the earlier pages, or the disk is full
            self._retry = threading.Timer(_PURGE_RETRY_SECONDS, self._retry_purge)
            self._retry.daemon = True
            self._retry.start()

    def limit_lock_waits(self) -> None:
        """Do nothing: only this program's own writers hold the lock, and each of them makes progress."""

    def close(self) -> None:
        with self.write_lock():
            self._retry = None
            super().close()

    def execute(self, driver: Any, statement: str, parameters: Sequence[object]) -> Any:
        values = [orjson.dumps(each).decode() if type(each) is list else each for each in parameters]
        return driver.execute(statement.replace("IN ?", "IN (SELECT value FROM json_each(?))"), values)

    def insert(self, driver: Any, table: Table, columns: Columns, on_conflict: str) -> int:
        # Binding None is slow in Python's driver, so a column that holds nothing else is left to its default.
        given = {name: column for name, column in columns.items() if _has_values(column)}
        if not given:
            return 0
        values: list[Any] = [None] * sum(map(len, given.values()))
        for place, column in enumerate(given.values()):
            values[place :: len(given)] = column
        # Any failure undoes the whole transaction, so OR FAIL spares SQLite a journal for undoing each statement.
        head = f"INSERT OR FAIL INTO {table.name} ({', '.join(given)}) VALUES"
        marks = f"({', '.join('?' * len(given))})"
        start = written = 0
        for rows in _ROWS_PER_STATEMENT:
            step = rows * len(given)
            if starts := range(start, len(values) - step + 1, step):
                statement = f"{head} {', '.join([marks] * rows)} {on_conflict}"
                written += driver.executemany(statement, (values[at : at + step] for at in starts)).rowcount
                start = starts[-1] + step
        return written

    @staticmethod
    def packed(expression: str, whole: bool) -> str:
        integer = f"CAST({expression} AS INTEGER)"  # prints three times as fast as the same number as a float
        return f"group_concat({expression if whole else f'iif({expression} = {integer}, {integer}, {expression})'})"

    @staticmethod
    def unpacked(packs: Sequence[Any], whole: bool) -> Array:
        text = ",".join(filter(None, packs))
        return np.fromstring(text, np.int64 if whole or "." not in text else np.float64, sep=",")

    @staticmethod
    def holds(column: ColumnElement[str], letters: Sequence[str], at_start: bool) -> ColumnElement[bool]:
        run = "".join(f"[{each}]" if len(each) > 1 or each in "*?[" else each for each in letters)
        return column.bool_op("GLOB")(f"{run}*" if at_start else f"*{run}*")

    def streaming_cursor(self, driver: Any) -> Any:
        return driver.cursor()

    def expect_bulk(self, driver: Any) -> None:
        driver.execute(f"PRAGMA cache_size = -{_BULK_CACHE_KIB}")

    def resume_numbering(self, driver: Any, table: Table) -> None:
        """Do nothing: SQLite always goes on from the highest number."""


def _make_private(path: Path) -> None:
    """Create the database's file if need be, and close it and its log to other accounts. A group keeps its access."""
    with suppress(FileExistsError):  # closing a file that SQLite has open would release its locks
        path.touch(0o600, exist_ok=False)
    for suffix in ("", "-wal", "-shm"):  # SQLite gives new ones the database's mode
        with suppress(FileNotFoundError, PermissionError):
            file = path.with_name(path.name + suffix)
            file.chmod(file.stat().st_mode & ~stat.S_IRWXO)


def _has_values(column: Sequence[Any]) -> bool:
    return len(column) > 0 and (column[0] is not None or column.count(None) < len(column))


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")  # an erased user's bytes are overwritten
    connection.execute("PRAGMA journal_size_limit = 67108864")
