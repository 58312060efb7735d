"""A backup: one zip archive of every table, as they stood at one instant, and of the live model version.

Tables are JSON, a member for each batch of columns, so that an archive suits either database. Zip checks each
member's content, and the manifest lists the members, so that none can go missing unnoticed.
"""

import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from app.config import Settings
from app.data.fields import iso, now
from app.errors import InvalidInput
from app.files.destination import destination
from app.store import state
from app.store.engine import schema
from app.store.engine.database import Database
from app.store.engine.dialect import Columns
from app.store.engine.migration import is_known, migrate
from app.store.feeds import tables

FORMAT = 1

Batches = Callable[[str], Iterator[Columns]]
"""Gives the rows of the table of that name."""

_MANIFEST = "manifest.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, KeyError, TypeError, OSError)


def back_up(database: Database, output: Path, model_folder: Callable[[str], Path | None]) -> dict[str, Any]:
    """Write a backup, and return its manifest. `model_folder` finds a version's files."""
    with (
        destination(output) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        database.reading() as transaction,
    ):
        manifest: dict[str, Any] = {"format": FORMAT, "store_format": schema.REVISION, "created": iso(now())}
        version = state.get(transaction).live_version
        folder = model_folder(version) if version else None
        # The model goes first: later retrains may remove its folder.
        files = sorted(folder.iterdir()) if folder else []
        for path in files:
            archive.write(path, f"model/{path.name}")
        manifest |= {"model_version": version if folder else None, "model": [path.name for path in files]}
        manifest |= {"counts": state.counts(transaction)._asdict(), "tables": dict.fromkeys(tables.NAMES, 0)}
        for name in tables.NAMES:
            for part, columns in enumerate(tables.dump(transaction, name)):
                archive.writestr(f"tables/{name}/{part}.json", orjson.dumps(columns))
                manifest["tables"][name] += 1
        archive.writestr(_MANIFEST, orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
    return manifest


def restore(database: Database, path: Path, scratch: Path, save_model: Callable[[str, Path], None]) -> dict[str, Any]:
    """Fill an empty store from a backup, and return its manifest. A damaged archive leaves the store empty."""
    database.read(tables.require_empty)
    with _damage(path):
        archive = zipfile.ZipFile(path)
    with archive, ExitStack() as stack:
        with _damage(path):
            manifest: dict[str, Any] = orjson.loads(archive.read(_MANIFEST))
            _check_format(manifest)
            if damaged := archive.testzip():
                raise ValueError(f"{damaged} does not match its checksum")
            version, counts = manifest["model_version"], manifest["counts"]
            if version and Path(version).name != version:
                raise ValueError("its model version has no proper name")
            model = Path(stack.enter_context(TemporaryDirectory(dir=scratch)))
            for name in manifest["model"]:
                with archive.open(f"model/{name}") as packed, (model / Path(name).name).open("wb") as file:
                    shutil.copyfileobj(packed, file)
            batches: Batches = partial(_batches, archive, manifest)
            if manifest["store_format"] != schema.REVISION:
                batches = stack.enter_context(_migrated(manifest, batches, scratch))
        if version:
            save_model(version, model)  # first, since an upload may take longer than a transaction may idle
        with database.writing() as transaction:
            tables.clear(transaction)
            with _damage(path):
                for name in tables.NAMES:
                    for columns in batches(name):
                        tables.load(transaction, name, columns)
                if state.counts(transaction)._asdict() != counts:
                    raise ValueError("it holds other rows than its manifest lists")
            tables.finish_loading(transaction, version)
    database.change_signal.notify()
    return manifest


def _batches(archive: zipfile.ZipFile, manifest: dict[str, Any], table: str) -> Iterator[Columns]:
    for part in range(manifest["tables"][table]):
        yield orjson.loads(archive.read(f"tables/{table}/{part}.json"))


@contextmanager
def _migrated(manifest: dict[str, Any], batches: Batches, scratch: Path) -> Iterator[Batches]:
    """Give an older backup's tables in today's format, by migrating a temporary SQLite store that holds them."""
    with (
        TemporaryDirectory(dir=scratch) as folder,
        closing(Database(Settings(data_dir=Path(folder), database_url=None))) as store,
    ):
        migrate(store, revision=manifest["store_format"])
        with store.writing() as transaction:
            transaction.expect_bulk()
            for name in manifest["tables"]:
                tables.load_earlier(transaction, name, batches(name))
        migrate(store)
        with store.reading() as reading:
            yield partial(tables.dump, reading)


def _check_format(manifest: dict[str, Any]) -> None:
    if manifest["format"] != FORMAT or not is_known(manifest["store_format"]):
        raise InvalidInput(
            f"the backup has format {manifest['format']}.{manifest['store_format']}, and this Nextpick reads"
            f" only those up to {FORMAT}.{schema.REVISION}: upgrade Nextpick",
            "bad_backup",
        )


@contextmanager
def _damage(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or error
        raise InvalidInput(
            f"{path} is not a whole Nextpick backup ({cause}); nothing was stored", "bad_backup"
        ) from None
