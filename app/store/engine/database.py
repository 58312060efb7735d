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
    def __init__(self, settings: Settings, create: bool = True) -> None:
        self.dialect = _dialect(settings, create)
        weakref.finalize(self, self.dialect.engine.dispose)  # also at exit, when SQLite checkpoints its log
        try:
            self.change_signal = ChangeSignal(settings.folder() / "changes.signal")
        except OSError as error:
            raise ConfigurationError(f"NEXTPICK_DATA_DIR: cannot write to {settings.data_dir}: {error}") from None

    def read(
        self, query: Callable[Concatenate[Read, Arguments], Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Run one store function in a transaction of its own."""
        with self.reading() as transaction:
            return query(transaction, *args, **kwargs)

    def look_up(self, lookup: Lookup[Result]) -> Result:
        """Run one statement outside a transaction."""
        with self._outages_as_unavailable():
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
            self.dialect.purge_deleted()

    @contextmanager
    def transaction(self, begin: str) -> Iterator[Connection]:
        with self._outages_as_unavailable():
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
    def _outages_as_unavailable(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not (isinstance(error, exc.TimeoutError) or self.dialect.is_outage(getattr(error, "orig", error))):
                raise
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise Unavailable(f"the database is unavailable: {cause}") from error

    def _open(self, first: Callable[[Connection], Result], retry: bool = True) -> tuple[Connection, Result]:
        """Return a working connection and the result of `first` on it. `first` may run twice, so must not write."""
        connection = self.dialect.engine.connect()
        try:
            return connection, first(connection)
        except BaseException as error:
            connection.invalidate()
            connection.close()
            if not (retry and self.dialect.is_stale_connection(error)):
                raise
            self.dialect.engine.dispose()  # a restarted server has closed every pooled connection
            return self._open(first, retry=False)

    def close(self) -> None:
        self.dialect.close()


def _dialect(settings: Settings, create: bool) -> Dialect:
    path = settings.data_dir / "nextpick.db"
    if settings.database_url:
        text = settings.database_url.get_secret_value()
        expected = "NEXTPICK_DATABASE_URL: expected postgresql://user:password@host/database or sqlite:///file"
        try:
            if text.partition("://")[0] in ("postgres", "postgresql", "postgresql+psycopg"):
                from app.store.engine.postgresql import PostgreSQL  # psycopg is slow to import

                return PostgreSQL(text, **_ENGINE_OPTIONS)
            url = make_url(text)
        except (exc.ArgumentError, ValueError):
            raise ConfigurationError(expected) from None
        if url.drivername != "sqlite" or not url.database or url.database == ":memory:":
            raise ConfigurationError(expected)
        path = Path(url.database)
    try:
        if not create and not path.exists():
            raise no_store(f"at {path.resolve()}")
        settings.folder()  # creates it
        return SQLite(path.resolve(), **_ENGINE_OPTIONS)
    except (OSError, exc.DatabaseError) as error:
        raise ConfigurationError(f"cannot open {path}: {getattr(error, 'orig', error)}") from None


def no_store(where: str) -> ConfigurationError:
    return ConfigurationError(f"there is no Nextpick store {where}: check NEXTPICK_DATA_DIR and NEXTPICK_DATABASE_URL")
