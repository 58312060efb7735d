from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import orjson
from sqlalchemy import URL, Table, create_engine

from app.data.arrays import Array
from app.store.engine.dialect import Columns, Dialect

_TIMEOUTS = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "20000"}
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

    def __init__(self, url: URL, **options: Any) -> None:
        url = url.set(drivername="postgresql+psycopg", query={**_TIMEOUTS, **url.query})
        self.engine = create_engine(url, **options)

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

    def scrub(self) -> None:
        """Dead rows and the log are the server's to recycle."""

    def streaming_cursor(self, driver: Any) -> Any:
        return driver.cursor("stream", binary=True)

    def expect_bulk(self, driver: Any) -> None:
        """The cache is the server's."""

    def resume_numbering(self, driver: Any, table: Table) -> None:
        sequence = f"pg_get_serial_sequence('{table.name}', 'number')"
        driver.execute(f"SELECT setval({sequence}, max(number)) FROM {table.name}")


def _array(column: Sequence[Any]) -> object:
    """JSON without escapes is an array literal but for its brackets, and is far quicker to write than psycopg's."""
    values = list(column)
    text = orjson.dumps(values).decode()
    return values if "\\" in text else f"{{{text[1:-1]}}}"
