"""The transactions that store functions take: one that reads, and one that may also write."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import orjson
from sqlalchemy import Connection, Executable, Result, Table

from app.data.fields import now
from app.store.engine.dialect import Columns, Dialect

Answer = TypeVar("Answer")
SqlRows = list[tuple[Any, ...]]


def dump_json(value: object) -> str:
    return orjson.dumps(value).decode()


class Lookup(NamedTuple, Generic[Answer]):
    """A read of one statement, which needs no round trips to begin and end a transaction."""

    statement: str
    parameters: Sequence[object]
    answer: Callable[[SqlRows], Answer]


class Read:
    """A read transaction. `execute` takes SQLAlchemy statements; `sql` takes text and costs a tenth as much."""

    def __init__(self, connection: Connection, dialect: Dialect) -> None:
        self.connection = connection
        self.dialect = dialect
        self._driver: Any = connection.connection.driver_connection

    def execute(self, statement: Executable) -> Result[*tuple[Any, ...]]:
        return self.connection.execute(statement)

    def sql(self, statement: str, *parameters: object) -> Any:
        """Run a statement in the form that `Dialect` describes, and return the driver's cursor."""
        return self.dialect.execute(self._driver, statement, parameters)

    def scalar(self, statement: str, *parameters: object) -> Any:
        rows = self.sql(statement, *parameters).fetchall()
        return rows[0][0] if rows else None

    def look_up(self, lookup: Lookup[Answer]) -> Answer:
        return lookup.answer(self.sql(lookup.statement, *lookup.parameters).fetchall())

    def batches(self, statement: str, size: int) -> Iterator[list[tuple[Any, ...]]]:
        return self.dialect.batches(self._driver, statement, size)


class Write(Read):
    """A write transaction. Only one is open at a time, across all processes."""

    change: int | None = None
    """Its sequence number in the change log, once `mark_changed` has been called."""

    written = 0
    """Ratings and events stored or replaced."""

    erased = False
    """Whether it removed something of which no copy may stay in the database's files."""

    known_items: dict[str, int] | None = None
    """Item numbers, which never change, kept by a caller from one committed transaction for its next."""

    @cached_property
    def now(self) -> int:
        return now()

    def instance(self) -> str:
        """Return a name for the running database, which changes whenever it may have come back from a copy."""
        return str(self.scalar(f"SELECT {self.dialect.instance} FROM state"))

    @cached_property
    def _state(self) -> tuple[int, str, str]:
        [row] = self.sql(f"SELECT sequence, timeline, {self.dialect.instance} FROM state").fetchall()
        return row  # type: ignore[no-any-return]

    @property
    def sequence(self) -> int:
        """The sequence number that this transaction has in the change log, if it changes data."""
        return self._state[0] + 1

    def mark_changed(self) -> int:
        """Record that this transaction changes data, and return its sequence number."""
        if self.change is None:
            sequence, timeline, instance = self._state
            if timeline != instance:
                self.sql("DELETE FROM timelines WHERE timeline = ?", timeline)
                self.sql("INSERT INTO timelines (timeline, last_sequence) VALUES (?, ?)", timeline, sequence)
                self.sql("UPDATE state SET timeline = ?", instance)
            self.change = self.sequence
        return self.change

    def insert(self, table: Table, columns: Columns, on_conflict: str = "") -> int:
        return self.dialect.insert(self._driver, table, columns, on_conflict)

    def expect_bulk(self) -> None:
        self.dialect.expect_bulk(self._driver)

    def resume_numbering(self, table: Table) -> None:
        self.dialect.resume_numbering(self._driver, table)
