"""Bringing a store up to this program's format."""

import logging
from pathlib import Path

from sqlalchemy import Connection, inspect

from app.config import Settings
from app.errors import ConfigurationError
from app.store import state
from app.store.engine.database import Database
from app.store.engine.schema import REVISION

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel carries the scripts inside the package; a checkout has them beside it.
SCRIPTS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"

log = logging.getLogger("nextpick.store")


def open_store(settings: Settings) -> Database:
    """Connect, migrate, and put the rating scale of the settings in force."""
    database = Database(settings)
    migrate(database)
    if settings.rating_scale and settings.rating_scale != database.read(state.get).chosen_scale:
        database.write(state.set_scale, settings.rating_scale)
    return database


def migrate(database: Database) -> None:
    """Safe to run from several processes at once: one migrates, in one transaction, and the rest wait."""
    with database.reading() as transaction:
        if _revision(transaction.connection) == REVISION:
            return
    from alembic import command  # slow to import, and seldom needed
    from alembic.config import Config

    with database.dialect.write_lock(), database.transaction(database.dialect.begin_migration) as connection:
        found = _revision(connection)
        if found == REVISION:
            return
        if found and not any(SCRIPTS.glob(f"versions/{found}_*.py")):
            raise ConfigurationError(
                f"the store has format {found}, and this Nextpick knows only those up to {REVISION}: upgrade Nextpick"
            )
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
        command.upgrade(config, "head")
    log.info("brought the store to format %s", REVISION)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
