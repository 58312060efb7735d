"""What differs between SQLite and PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from itertools import chain
from typing import Any, ClassVar

import numpy as np
from sqlalchemy import Engine, Table

from app.data.arrays import Array

Columns = Mapping[str, Sequence[Any]]
BATCH_ROWS = 50_000


class Dialect(ABC):
    """Statements that both databases understand mark parameters with `?`, and a list parameter with `IN ?`."""

    engine: Engine
    begin_read: ClassVar[str]
    """Starts a transaction in which every statement sees the same data."""
    begin_write: ClassVar[str]
    """Starts a transaction, and waits until no other is writing."""
    begin_migration: ClassVar[str]
    """The same before any table exists."""
    clock: ClassVar[str]
    """The database's time in epoch milliseconds."""

    @abstractmethod
    def turn_to_write(self) -> AbstractContextManager[object]:
        """Held around a whole write transaction."""

    @abstractmethod
    def execute(self, driver: Any, statement: str, parameters: Sequence[object]) -> Any: ...

    @abstractmethod
    def insert(self, driver: Any, table: Table, columns: Columns, on_conflict: str) -> int:
        """Insert rows given column by column, in order, and return how many were written. JSON comes as text."""

    @abstractmethod
    def resume_numbering(self, driver: Any, table: Table) -> None:
        """Make the table's next automatic number follow those that were inserted with their own."""

    @abstractmethod
    def scrub(self) -> None:
        """After a commit, drop the copies of deleted rows that are within the program's reach."""

    def close(self) -> None:
        self.engine.dispose()

    def batches(self, driver: Any, statement: str, size: int) -> Iterator[list[tuple[Any, ...]]]:
        """Stream a result, at most `size` rows at a time."""
        with closing(self.streaming_cursor(driver)) as cursor:
            cursor.execute(statement)
            while rows := cursor.fetchmany(size):
                yield rows

    def numbers(self, driver: Any, statement: str) -> Iterator[Array]:
        """Stream a result of numeric columns as matrices; null becomes NaN."""
        for rows in self.batches(driver, statement, BATCH_ROWS):
            yield np.fromiter(chain.from_iterable(rows), np.float64).reshape(len(rows), -1)

    @abstractmethod
    def streaming_cursor(self, driver: Any) -> Any:
        """A cursor that does not hold its whole result in memory."""
