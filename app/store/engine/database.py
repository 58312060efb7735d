"""Connections and transactions."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import orjson
from sqlalchemy import Connection, exc, make_url

from app.config import Settings
from app.errors import ConfigurationError, Unavailable
from app.store.engine.change_signal import ChangeSignal
from app.store.engine.dialect import Dialect
from app.store.engine.postgresql import PostgreSQL
from app.store.engine.sqlite import SQLite
from app.store.engine.transaction import Lookup, Read, Write, dump_json

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_ENGINE_OPTIONS = {
    "isolation_level": "AUTOCOMMIT",  # transactions begin with the dialect's own statements
    "skip_autocommit_rollback": True,
    "pool_size": 8,
    "max_overflow": 32,
    "pool_timeout": 10,
    "pool_use_lifo": True,
    "hide_parameters": True,
    "json_serializer": dump_json,
    "json_deserializer": orjson.loads,
}


class Database:
    def __init__(self, settings: Settings) -> None:
        self.dialect = _dialect(settings)
        weakref.finalize(self, self.dialect.engine.dispose)  # also at exit, when SQLite takes in its log
        try:
            self.change_signal = ChangeSignal(settings.folder() / "changes.bell")
        except OSError as error:
            raise ConfigurationError(f"NEXTPICK_DATA_DIR: cannot write to {settings.data_dir}: {error}") from None
        driver = self.dialect.engine.dialect.loaded_dbapi
        self._lost = (driver.OperationalError, driver.InterfaceError)
        self._outages = (*self._lost, exc.OperationalError, exc.InterfaceError, exc.TimeoutError)

    def read(
        self, query: Callable[Concatenate[Read, Arguments], Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Run one store function in a transaction of its own."""
        with self.reading() as transaction:
            return query(transaction, *args, **kwargs)

    def look_up(self, lookup: Lookup[Result]) -> Result:
        with self._naming_outages():
            connection, rows = self._open(
                lambda opened: Read(opened, self.dialect).sql(lookup.statement, *lookup.parameters).fetchall()
            )
            connection.close()
        return lookup.answer(rows)

    def write(
        self, change: Callable[Concatenate[Write, Arguments], Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Run one store function in a transaction of its own, durable on return."""
        with self.writing() as transaction:
            return change(transaction, *args, **kwargs)

    @contextmanager
    def reading(self) -> Iterator[Read]:
        with self.transaction(self.dialect.begin_read) as connection:
            yield Read(connection, self.dialect)

    @contextmanager
    def writing(self) -> Iterator[Write]:
        with self.dialect.write_lock(), self.transaction(self.dialect.begin_write) as connection:
            transaction = Write(connection, self.dialect)
            yield transaction
            if transaction.change:
                transaction.sql(
                    "UPDATE state SET sequence = ?, written = written + ?", transaction.change, transaction.written
                )
        if transaction.change:
            self.change_signal.notify()
        if transaction.erased:
            self.dialect.scrub()

    @contextmanager
    def transaction(self, begin: str) -> Iterator[Connection]:
        with self._naming_outages():
            connection, _ = self._open(lambda opened: opened.connection.cursor().execute(begin))
            with connection:
                driver = connection.connection.driver_connection
                assert driver is not None
                try:
                    yield connection
                    driver.commit()
                except BaseException:
                    try:
                        driver.rollback()
                    except Exception:
                        connection.invalidate()
                    raise

    @contextmanager
    def _naming_outages(self) -> Iterator[None]:
        try:
            yield
        except self._outages as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise Unavailable(f"the database is unavailable: {cause}") from error

    def _open(self, first: Callable[[Connection], Result], retry: bool = True) -> tuple[Connection, Result]:
        """A connection, and the result of its first use, which must change nothing."""
        connection = self.dialect.engine.connect()
        try:
            return connection, first(connection)
        except BaseException as error:
            connection.invalidate()
            connection.close()
            if not (retry and isinstance(error, self._lost)):
                raise
            self.dialect.engine.dispose()  # a restarted server has closed every pooled connection
            return self._open(first, retry=False)

    def close(self) -> None:
        self.dialect.close()


def _dialect(settings: Settings) -> Dialect:
    path = settings.folder() / "nextpick.db"
    if settings.database_url:
        expected = "NEXTPICK_DATABASE_URL: expected postgresql://user:password@host/database or sqlite:///file"
        try:
            url = make_url(settings.database_url.get_secret_value())
        except (exc.ArgumentError, ValueError):
            raise ConfigurationError(expected) from None
        if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
            return PostgreSQL(url, **_ENGINE_OPTIONS)
        if url.drivername != "sqlite" or not url.database or url.database == ":memory:":
            raise ConfigurationError(expected)
        path = Path(url.database)
    try:
        return SQLite(path.resolve(), **_ENGINE_OPTIONS)
    except (OSError, exc.DatabaseError) as error:
        raise ConfigurationError(f"cannot open {path}: {getattr(error, 'orig', error)}") from None
