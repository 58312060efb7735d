"""Bringing a store up to this program's format."""

import logging
from pathlib import Path

from sqlalchemy import Connection, exc, inspect

from app.config import Settings
from app.errors import ConfigurationError
from app.store import state
from app.store.engine.database import Database, no_store
from app.store.engine.schema import REVISION, metadata

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel carries the scripts inside the package; a checkout has them beside it.
SCRIPTS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"

log = logging.getLogger("nextpick.store")


def open_store(settings: Settings, create: bool = True) -> Database:
    """Connect, migrate, and put the rating scale of the settings in force.

    A command that only reads passes `create=False`, and is refused if there is no store.
    """
    database = Database(settings, create)
    try:
        migrate(database, create)
    except exc.ProgrammingError as error:  # such as a missing privilege
        cause = str(error.orig).partition("\n")[0]
        raise ConfigurationError(f"NEXTPICK_DATABASE_URL: cannot set up the store: {cause}") from None
    if settings.rating_scale and settings.rating_scale != database.read(state.get).chosen_scale:
        database.write(state.set_scale, settings.rating_scale)
    return database


def is_known(revision: str) -> bool:
    """Whether this release has the migration that makes that format."""
    return any(script.name.startswith(f"{revision}_") for script in SCRIPTS.glob("versions/*.py"))


def migrate(database: Database, create: bool = True, revision: str = REVISION) -> None:
    """Bring the store to that format, in one transaction. Of several processes, one migrates and the rest wait."""
    with database.reading() as transaction:
        found = _revision(transaction.connection)
    if found == revision:
        return
    if not found and not create:
        raise no_store("in that database")
    from alembic import command  # slow to import, and seldom needed
    from alembic.config import Config

    with database.dialect.write_lock(), database.transaction(database.dialect.begin_migration) as connection:
        found = _revision(connection)
        if found == revision:
            return
        if not found:
            _require_suitable(connection)
        elif not is_known(found):
            raise ConfigurationError(
                f"the store has format {found}, and this Nextpick knows only those up to {REVISION}: upgrade Nextpick"
            )
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
        command.upgrade(config, revision)
    log.info("brought the store to format %s", revision)


def _revision(connection: Connection) -> str | None:
    """The store's format, or None if there is no store. Another program may have an `alembic_version` too."""
    inspector = inspect(connection)
    if not all(map(inspector.has_table, ("alembic_version", "state", "staged"))):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _require_suitable(connection: Connection) -> None:
    """Refuse to create a store beside another program's tables, or where it could not hold every text."""
    inspector = inspect(connection)
    existing = {*inspector.get_table_names(), *inspector.get_view_names()}
    if taken := sorted(existing & {"alembic_version", *metadata.tables}):
        raise ConfigurationError(
            f"NEXTPICK_DATABASE_URL: the database has another program's table {taken[0]}: give Nextpick its own"
        )
    if connection.dialect.name == "postgresql":
        encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
        if encoding != "UTF8":
            raise ConfigurationError(
                f"NEXTPICK_DATABASE_URL: the database's encoding is {encoding}: create one with ENCODING 'UTF8'"
            )
