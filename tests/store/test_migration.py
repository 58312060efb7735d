import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.errors import ConfigurationError
from app.store.engine.migration import migrate
from app.store.engine.schema import REVISION, metadata


def test_migrations_build_the_schema(database):
    with database.reading() as transaction:
        context = MigrationContext.configure(transaction.connection)
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, metadata) == []


def test_a_newer_format_is_refused(database):
    database.write(lambda transaction: transaction.sql("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ConfigurationError, match="upgrade Nextpick"):
        migrate(database)
