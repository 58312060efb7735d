"""What differs between SQLite and PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from typing import Any, ClassVar

from sqlalchemy import ColumnElement, Engine, Table

from app.data.arrays import Array

Columns = Mapping[str, Sequence[Any]]


class Dialect(ABC):
    """The operations that each database does in its own way.

    Statements that both databases understand mark parameters with `?`, and a list parameter with `IN ?`.
    """

    engine: Engine
    begin_read: str
    """Starts a transaction in which every statement sees the same data."""
    begin_write: str
    """Starts a transaction, and waits until no other is writing."""
    begin_migration: ClassVar[str]
    """Like `begin_write`, but works before any table exists."""
    clock: ClassVar[str]
    """The database's time in epoch milliseconds."""
    instance: ClassVar[str]
    """Text that is different whenever the database may have come back from a copy. Select it from `state`."""

    @abstractmethod
    def write_lock(self) -> AbstractContextManager[object]:
        """Return the lock that is held around a whole write transaction."""

    @abstractmethod
    def execute(self, driver: Any, statement: str, parameters: Sequence[object]) -> Any: ...

    @abstractmethod
    def insert(self, driver: Any, table: Table, columns: Columns, on_conflict: str) -> int:
        """Insert rows given column by column, in order, and return how many were written. JSON comes as text."""

    @abstractmethod
    def expect_bulk(self, driver: Any) -> None:
        """Let the connection use more memory from now on. Only a short-lived process should."""

    @abstractmethod
    def resume_numbering(self, driver: Any, table: Table) -> None:
        """Make the table's next automatic number follow those that were inserted with their own."""

    @abstractmethod
    def purge_deleted(self) -> None:
        """After a commit, drop the copies of deleted rows that are within the program's reach."""

    @abstractmethod
    def limit_lock_waits(self) -> None:
        """From now on, fail a transaction that waits too long for a lock, as a request must."""

    def is_outage(self, error: BaseException) -> bool:
        """Whether the driver's error comes from the database's condition, so that a later try may succeed."""
        driver = self.engine.dialect.loaded_dbapi
        return isinstance(error, driver.OperationalError | driver.InterfaceError)

    def is_stale_connection(self, error: BaseException) -> bool:
        """Whether a new connection might succeed at once where a pooled one gave this error."""
        return self.is_outage(error)

    def close(self) -> None:
        self.engine.dispose()

    def batches(self, driver: Any, statement: str, size: int) -> Iterator[list[tuple[Any, ...]]]:
        """Stream a result, at most `size` rows at a time."""
        with closing(self.streaming_cursor(driver)) as cursor:
            cursor.execute(statement)
            while rows := cursor.fetchmany(size):
                yield rows

    @staticmethod
    @abstractmethod
    def packed(expression: str, whole: bool) -> str:
        """Return an SQL aggregate that gives a group's numbers as one value, which is quicker to fetch than rows.

        Nulls are left out. `whole` numbers are 64-bit integers, and any others floats.
        """

    @staticmethod
    @abstractmethod
    def unpacked(packs: Sequence[Any], whole: bool) -> Array:
        """Return the numbers in values that `packed` gave, concatenated."""

    @staticmethod
    @abstractmethod
    def holds(column: ColumnElement[str], letters: Sequence[str], at_start: bool) -> ColumnElement[bool]:
        """Return the condition that the column holds a run of characters. Each of `letters` lists one's spellings."""

    @abstractmethod
    def streaming_cursor(self, driver: Any) -> Any:
        """Return a cursor that does not hold its whole result in memory."""
