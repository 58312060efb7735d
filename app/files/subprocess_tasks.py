"""The server's file work, each piece in a process of its own.

A request then waits for no parser, a file that exhausts memory ends only that process, and the memory goes back
to the system afterwards.
"""

from pathlib import Path

from app.config import Settings
from app.files.options import ExportKind, Format, Kind, ReadOptions
from app.store import jobs, staging
from app.store.engine.database import Database


def accept_upload(
    settings: Settings, kind: Kind, path: Path, options: ReadOptions, dry_run: bool, name: str | None
) -> jobs.StoredJob:
    from app.files.importing.stage import accept

    database = Database(settings)
    report, job = accept(settings, database, kind, path, options, dry_run, name=name)
    return job or database.write(staging.submit, {"batch": None}, {"summary": report.summary()}, ended=True)


def export_to(settings: Settings, kind: ExportKind, format: Format, path: Path) -> None:
    from app.files.export import export

    export(Database(settings), kind, format, path)
