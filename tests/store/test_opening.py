"""A store that is absent, someone else's or unfit is refused in one line, and left as it was."""

import sqlite3
import stat
from contextlib import closing

import psycopg
import pytest

from app.config import Settings
from app.errors import ConfigurationError
from app.store import users
from app.store.engine.database import Database
from app.store.engine.migration import open_store
from tests.support.server import nextpick


def refusal(settings, **options):
    with pytest.raises(ConfigurationError) as refused:
        open_store(settings, **options)
    assert "\n" not in str(refused.value)
    return str(refused.value)


def test_a_reader_does_not_create_a_store(settings):
    for _ in range(2):
        assert "there is no Nextpick store" in refusal(settings, create=False)


def test_a_backup_of_a_mistyped_folder_leaves_the_good_backup(tmp_path):
    (backup := tmp_path / "backup").write_text("good")
    result = nextpick(tmp_path / "mistyped", "backup", backup)
    assert result.returncode == 1 and "there is no Nextpick store at" in result.stderr
    assert backup.read_text() == "good" and not (tmp_path / "mistyped").exists()


@pytest.mark.parametrize("table", ["users", "alembic_version"])
def test_another_programs_table_is_named(settings, table):
    with closing(Database(settings)) as other, other.transaction("BEGIN") as connection:
        connection.exec_driver_sql(f"CREATE TABLE {table} AS SELECT '0001' AS version_num")
    assert f"another program's table {table}" in refusal(settings)


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_an_encoding_that_cannot_hold_every_text_is_named(postgres, tmp_path, encoding):
    url = postgres.new_database(f"TEMPLATE template0 ENCODING '{encoding}'")
    assert f"encoding is {encoding}" in refusal(Settings(data_dir=tmp_path, database_url=url))


def test_a_missing_right_to_create_is_named(postgres, tmp_path):
    url = postgres.new_database()
    with psycopg.connect(url) as owner:
        owner.execute("CREATE ROLE guest LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    assert "permission denied" in refusal(Settings(data_dir=tmp_path, database_url=url.replace("test@", "guest@")))


@pytest.mark.parametrize("url", ["postgresql://ann:secret@%2Fa:x,%2Fb/shop", "postgresql://ann:secret@%2Fa,[b/shop"])
def test_a_malformed_list_of_hosts_is_refused_without_the_password(tmp_path, url):
    message = refusal(Settings(data_dir=tmp_path, database_url=url))
    assert "NEXTPICK_DATABASE_URL" in message and "secret" not in message


def test_an_old_sqlite_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    assert "needs 3.32" in refusal(Settings(data_dir=tmp_path))


@pytest.mark.parametrize("existing", [False, True])
def test_other_accounts_cannot_read_the_store_in_an_open_folder(tmp_path, existing):
    tmp_path.chmod(0o755)
    if existing:
        (tmp_path / "nextpick.db").touch(0o644)
    with closing(open_store(Settings(data_dir=tmp_path))) as database:
        database.write(users.upsert, [{"user_id": "ann"}])
        for name in ("nextpick.db", "nextpick.db-wal"):
            assert not (tmp_path / name).stat().st_mode & stat.S_IRWXO
