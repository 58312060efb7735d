"""A backup: one zip archive of every table, as they stood at one instant, and of the live model version.

Tables are JSON, a member for each batch of columns, so that an archive suits either database. Zip checks each
member's content, and the manifest lists the members, so that none can go missing unnoticed.
"""

import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from app.data.fields import iso, now
from app.errors import InvalidInput
from app.files.destination import destination
from app.store import state
from app.store.engine import schema
from app.store.engine.database import Database
from app.store.feeds import tables

FORMAT = 1

_MANIFEST = "manifest.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, KeyError, TypeError, OSError)


def back_up(database: Database, output: Path, model_folder: Callable[[str], Path | None]) -> dict[str, Any]:
    """Returns the manifest. `model_folder` finds a version's files."""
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


def restore(database: Database, path: Path, scratch: Path, adopt_model: Callable[[str, Path], None]) -> dict[str, Any]:
    """All in one transaction, so that a damaged archive leaves the store empty. Returns the manifest."""
    database.read(tables.require_empty)
    with _damage(path):
        archive = zipfile.ZipFile(path)
    with archive:
        with _damage(path):
            manifest: dict[str, Any] = orjson.loads(archive.read(_MANIFEST))
            _check_format(manifest)
            version = manifest["model_version"]
            if version and Path(version).name != version:
                raise ValueError("its model version has no proper name")
            for name in manifest["model"]:
                with archive.open(f"model/{name}") as packed, (scratch / Path(name).name).open("wb") as file:
                    shutil.copyfileobj(packed, file)
        with database.writing() as transaction:
            tables.clear(transaction)
            with _damage(path):
                for name in tables.NAMES:
                    for part in range(manifest["tables"][name]):
                        tables.load(transaction, name, orjson.loads(archive.read(f"tables/{name}/{part}.json")))
                if state.counts(transaction)._asdict() != manifest["counts"]:
                    raise ValueError("it holds other rows than its manifest lists")
            tables.finish_loading(transaction, version)
            if version:
                adopt_model(version, scratch)
    database.change_signal.notify()
    return manifest


def _check_format(manifest: dict[str, Any]) -> None:
    if (manifest["format"], manifest["store_format"]) != (FORMAT, schema.REVISION):
        raise InvalidInput(
            f"the backup has format {manifest['format']}.{manifest['store_format']}, and this Nextpick reads"
            f" {FORMAT}.{schema.REVISION}: restore it with the release that wrote it, or upgrade Nextpick",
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
