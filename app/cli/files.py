"""Files in and out from the shell."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import ValidationError

from app.cli.train import progress_bar
from app.config import Settings, load_settings
from app.data.validation import describe
from app.errors import InvalidInput, NextpickError, SnapshotError, Unavailable
from app.files import options
from app.files.options import HELP, DecimalMark, ExportKind, Format, Kind, ReadOptions, Summary
from app.files.parsing.report import Progress, place

if TYPE_CHECKING:
    from app.store.engine.database import Database
    from app.store.jobs import StoredJob

Columns = Annotated[str | None, typer.Option(help=HELP["columns"])]
Separator = Annotated[str | None, typer.Option(help=HELP["separator"])]
Encoding = Annotated[str | None, typer.Option(help=HELP["encoding"])]
DateOrder = Annotated[options.DateOrder | None, typer.Option(help=HELP["date_order"])]
Decimal = Annotated[DecimalMark | None, typer.Option(help=HELP["decimal"])]
TimeUnit = Annotated[options.TimeUnit | None, typer.Option(help=HELP["time_unit"])]
Sheet = Annotated[str | None, typer.Option(help=HELP["sheet"])]
Unrated = Annotated[str | None, typer.Option(help=HELP["unrated"])]
NullIds = Annotated[options.NullIds | None, typer.Option(help=HELP["null_ids"])]
SkipBadRows = Annotated[bool, typer.Option("--skip-bad-rows", help=HELP["skip_bad_rows"])]
OutputFormat = Annotated[Format | None, typer.Option(help="By default as the output's name ends, or else csv.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="By default, standard output.")]

_POLL_SECONDS = 0.1
_LOG_EVERY_SECONDS = 10
_SUFFIXES: dict[str, Format] = {".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}


def read_options(command: typer.Context) -> ReadOptions:
    """Collect the command's flags that are fields of `ReadOptions`. Typer has no groups of flags to share."""
    given = {name: value for name, value in command.params.items() if name in ReadOptions.model_fields}
    try:
        return ReadOptions.model_validate(given)
    except ValidationError as error:
        raise InvalidInput(f"--{describe(error).replace('_', '-', 1)}") from None


def import_file(
    command: typer.Context,
    kind: Kind,
    file: Annotated[Path, typer.Argument(help="CSV, JSON, Parquet or xlsx, packed or not; - is standard input.")],
    columns: Columns = None,
    separator: Separator = None,
    encoding: Encoding = None,
    date_order: DateOrder = None,
    decimal: Decimal = None,
    time_unit: TimeUnit = None,
    sheet: Sheet = None,
    event_type: Annotated[str | None, typer.Option("--event-type", "--type", help=HELP["event_type"])] = None,
    unrated: Unrated = None,
    null_ids: NullIds = None,
    skip_bad_rows: SkipBadRows = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help=HELP["dry_run"])] = False,
) -> None:
    """Store a file's rows: all of them or none. The service may be running."""
    from app.files.importing.stage import accept
    from app.store.engine.migration import open_store

    chosen = read_options(command)
    settings = load_settings()
    database = open_store(settings)
    with _showing_progress() as progress:
        report, job = accept(settings, database, kind, file, chosen, dry_run, progress, file.name)
        summary = _completed(settings, database, job, progress)["summary"] if job else report.summary()
    if job and summary["changed"]:
        print(f"This import is job {job.job_id}. `nextpick undo {job.job_id}` takes it back.")
    print(*summary_lines(summary), sep="\n")


def undo(
    job_id: Annotated[str, typer.Argument(metavar="JOB", help="The import's job, as the import printed it.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would do.")] = False,
) -> None:
    """Take back an import of the last seven days, and restore what it replaced."""
    from app.store import imports
    from app.store.engine.migration import open_store

    settings = load_settings()
    database = open_store(settings, create=False)
    if dry_run:
        counts = database.read(imports.preview_undo, job_id)
    else:
        with _showing_progress() as progress:
            counts = _completed(settings, database, database.write(imports.submit_undo, job_id), progress)["undo"]
    done = "Rows deleted: {deleted:,}. Restored: {restored:,}. Users removed: {users:,}. Items removed: {items:,}."
    print(done.format(**counts) + " Nothing was changed: this was a dry run." * dry_run)


def summary_lines(summary: Summary) -> Iterator[str]:
    yield from summary["understood"]
    if preview := summary.get("preview"):
        yield "The first rows, as stored:"
        yield from (f"  {', '.join(f'{name}={value!r}' for name, value in row.items())}" for row in preview)
    for row in summary["bad"]:
        yield f"Bad row at {place(row)}: {row['cause']}."
    if summary["bad_rows"]:
        listed = f" (the first {len(summary['bad'])} are listed)" if summary["bad_rows"] > len(summary["bad"]) else ""
        yield f"Skipped {summary['bad_rows']:,} bad row{'s' * (summary['bad_rows'] != 1)}{listed}."
        for each in summary.get("bad_causes", ()):
            yield f"  {each['rows']:,}: {each['column'] or 'the row'} {each['cause']}"
    if repeats := summary.get("repeats"):
        yield f"Rows dropped as repeats{' or as older ratings' * (summary['kind'] == 'ratings')}: {repeats:,}."
    rows = f"{summary['rows']:,} {summary['kind'][: -1 if summary['rows'] == 1 else None]}"
    if summary["changed"] is None:
        yield f"Would import {rows}. Nothing was stored."
    else:
        yield f"Imported {rows}: {summary['changed']:,} new or changed."


def _completed(settings: Settings, database: "Database", job: "StoredJob", progress: Progress) -> dict[str, Any]:
    """Run the job here, after those ahead of it, unless a worker claims it first. Returns its result."""
    from app.files.importing.apply import apply
    from app.jobs.job_lock import JobLock
    from app.store import jobs

    job_lock = JobLock(settings.folder() / "running" / jobs.IMPORT)
    try:
        while not (job := database.read(jobs.get, job.job_id)).ended:
            if claimed := database.write(jobs.claim, jobs.IMPORT, job_lock.orphaned):
                with job_lock.hold(claimed), suppress(jobs.LeaseLost):
                    apply(settings, database, claimed, progress)
            else:
                progress(job.progress, job.stage or "waiting for an earlier import")
                time.sleep(_POLL_SECONDS)
    except (KeyboardInterrupt, Unavailable):
        print("The job was accepted: the service, or the next import or undo, completes it.", file=sys.stderr)
        raise
    if job.status != "succeeded":
        raise NextpickError(f"the job ended as {job.status}" + (f": {job.error}" if job.error else ""))
    return job.result or {}


@contextmanager
def _showing_progress() -> Iterator[Progress]:
    """Yield a reporter of progress: a bar on a terminal, and a line now and then in a log."""
    if sys.stderr.isatty():
        with progress_bar() as show:
            yield show
        return
    logged = time.monotonic()

    def log(fraction: float, stage: str) -> None:
        nonlocal logged
        if time.monotonic() - logged > _LOG_EVERY_SECONDS:
            print(f"{stage}: {fraction:.0%}", file=sys.stderr)
            logged = time.monotonic()

    yield log


def format_by_ending(output: Path | None) -> Format:
    return _SUFFIXES.get(output.suffix.lower() if output else "", "csv")


def export_file(kind: ExportKind, format: OutputFormat = None, output: Output = None) -> None:
    """Write every row of one kind. Ratings, events, items and users import again unchanged."""
    from app.files.export import export
    from app.store.engine.migration import open_store

    export(open_store(load_settings(), create=False), kind, format or format_by_ending(output), output)


def backup(file: Annotated[Path, typer.Argument(help="The archive to write; - is standard output.")]) -> None:
    """Save the store and the live model in one consistent archive. The service may be running."""
    from app.files.backup import back_up
    from app.snapshots.folder import Snapshots
    from app.store.engine.migration import open_store

    settings = load_settings()

    def model_folder(version: str) -> Path | None:
        try:
            Snapshots(settings).load(version)  # a damaged model must not spoil the backup of the data
            return Snapshots(settings).fetch(version)
        except SnapshotError as error:
            print(f"The backup has no model: {error}", file=sys.stderr)
            return None

    manifest = back_up(open_store(settings, create=False), file, model_folder)
    print(f"Saved {_contents(manifest)}.", file=sys.stderr if str(file) == "-" else sys.stdout)


def restore(file: Annotated[Path, typer.Argument(help="An archive that `nextpick backup` wrote.")]) -> None:
    """Fill an empty store, on SQLite or PostgreSQL, from a backup."""
    from app.files import backup
    from app.files.scratch import scratch_folder
    from app.snapshots.folder import Snapshots
    from app.store.engine.migration import open_store

    settings = load_settings()
    with scratch_folder(settings) as scratch:
        manifest = backup.restore(open_store(settings), file, scratch, Snapshots(settings).save_copy)
    print(f"Restored {_contents(manifest)}, as of {manifest['created']}.")


def _contents(manifest: dict[str, Any]) -> str:
    counts = ", ".join(f"{count:,} {name}" for name, count in manifest["counts"].items())
    return f"{counts} and " + (f"model version {version}" if (version := manifest["model_version"]) else "no model")
