"""PostgreSQL, through psycopg."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import numpy as np
import orjson
import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL, ColumnElement, Table, create_engine, event, exc, make_url

from app.data.arrays import Array
from app.store.engine.dialect import Columns, Dialect
from app.store.engine.postgresql_connection import WatchedConnection

_TIMEOUTS = {"connect_timeout": "4", "keepalives_idle": "10", "tcp_user_timeout": "20000"}
_LOCK_TIMEOUT = "5s"
_OUTAGES = ("25006", "25P03", "25P04")  # a read-only standby and transaction timeouts: psycopg's `InternalError`
_LONG_LIST = 50
_MIGRATION_LOCK = 0x6E657874  # "next"


class PostgreSQL(Dialect):
    begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    # A writer that stalls while it holds the lock is cut off, so that it cannot stop all the others.
    begin_write = (
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '60s';"
        " SELECT 1 FROM state FOR UPDATE"
    )
    begin_migration = f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"
    clock = "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)"
    # A standby or a base backup runs in another server process, and a restored dump lies in other files.
    instance = "extract(epoch FROM pg_postmaster_start_time()) || '/' || pg_relation_filenode(state.tableoid)"

    def __init__(self, url: str, **options: Any) -> None:
        self.engine = create_engine(_parse(url), **options)
        event.listen(self.engine, "do_connect", _connect)

    def limit_lock_waits(self) -> None:
        limit = f"SET LOCAL lock_timeout = '{_LOCK_TIMEOUT}';"
        self.begin_read = f"{PostgreSQL.begin_read}; {limit}"
        self.begin_write = PostgreSQL.begin_write.replace(";", f"; {limit}", 1)

    def is_outage(self, error: BaseException) -> bool:
        return super().is_outage(error) or getattr(error, "sqlstate", None) in _OUTAGES

    def is_stale_connection(self, error: BaseException) -> bool:
        return self.is_outage(error) and not isinstance(error, errors.ConnectionTimeout | errors.LockNotAvailable)

    def write_lock(self) -> AbstractContextManager[object]:
        return nullcontext()

    def execute(self, driver: Any, statement: str, parameters: Sequence[object]) -> Any:
        values = [_array(each) if type(each) is list else each for each in parameters]
        # A prepared plan cannot know that a list is long, and may compare every row with every entry.
        long = any(type(each) is list and len(each) > _LONG_LIST for each in parameters)
        statement = statement.replace("IN ?", "= ANY(?)").replace("?", "%s")
        return driver.execute(statement, values or (), prepare=False if long else None, binary=True)

    def insert(self, driver: Any, table: Table, columns: Columns, on_conflict: str) -> int:
        types = (table.c[name].type.compile(self.engine.dialect).split(" COLLATE")[0] for name in columns)
        arrays = ", ".join(f"CAST(%s AS {type_}[])" for type_ in types)
        statement = f"INSERT INTO {table.name} ({', '.join(columns)}) SELECT * FROM unnest({arrays}) {on_conflict}"
        return int(driver.execute(statement, list(map(_array, columns.values()))).rowcount)

    @staticmethod
    def packed(expression: str, whole: bool) -> str:
        return f"string_agg({'int8send' if whole else 'float8send'}({expression}), '')"

    @staticmethod
    def unpacked(packs: Sequence[Any], whole: bool) -> Array:
        kind = "i8" if whole else "f8"  # swapped once, or else each operation on them would do it again
        return np.frombuffer(b"".join(filter(None, packs)), f">{kind}").astype(kind)

    @staticmethod
    def holds(column: ColumnElement[str], letters: Sequence[str], at_start: bool) -> ColumnElement[bool]:
        run = "".join(f"[{each}]" if len(each) > 1 else re.escape(each) for each in letters)
        return column.regexp_match(f"^{run}" if at_start else run)

    def purge_deleted(self) -> None:
        """Do nothing: the server recycles its dead rows and its log."""

    def streaming_cursor(self, driver: Any) -> Any:
        return driver.cursor("stream", binary=True)

    def expect_bulk(self, driver: Any) -> None:
        """Do nothing: the server manages its cache."""

    def resume_numbering(self, driver: Any, table: Table) -> None:
        sequence = f"pg_get_serial_sequence('{table.name}', 'number')"
        driver.execute(f"SELECT setval({sequence}, max(number)) FROM {table.name}")


def _parse(text: str) -> URL:
    """Read a URL as SQLAlchemy does, or as libpq does if it lists several hosts. Raises `ValueError`."""
    with suppress(exc.ArgumentError, ValueError):
        url = make_url(text)
        if "," not in (url.host or ""):
            return url.set(drivername="postgresql+psycopg")
    try:
        parameters = conninfo_to_dict(f"postgresql://{text.partition('://')[2]}")
    except psycopg.ProgrammingError:
        raise ValueError("not a URL") from None  # libpq's message would quote the password
    query = {name: str(value) for name, value in parameters.items()}
    if not all(port.isdigit() for port in query.get("port", "").split(",") if port):
        raise ValueError("a port is not a number")
    return URL.create("postgresql+psycopg", query=query)


def _connect(_dialect: object, _record: object, _arguments: object, given: dict[str, Any]) -> WatchedConnection:
    primary = {"target_session_attrs": "read-write"} if "," in given.get("host", "") else {}
    return WatchedConnection.open(_TIMEOUTS | primary | given | {"client_encoding": "utf8"})


def _array(column: Sequence[Any]) -> object:
    """The column as an array parameter. JSON without escapes is nearly an array literal, and far quicker to write."""
    values = list(column)
    text = orjson.dumps(values).decode()
    return values if "\\" in text else f"{{{text[1:-1]}}}"
