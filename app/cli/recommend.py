"""Lists from the shell: one user's as a table, or many users' as a file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import orjson
import typer
from pydantic import TypeAdapter, ValidationError

from app.cli.files import Columns, Output, OutputFormat, format_by_ending
from app.config import load_settings
from app.data.fields import parse_id
from app.data.validation import describe
from app.errors import InvalidInput, SnapshotError

if TYPE_CHECKING:
    from asyncio import Runner

    from app.serving.list_options import RequestOptions
    from app.serving.replies import Recommendations
    from app.serving.service import Service

_ROWS_AT_ONCE = 20_000
_COLUMNS: dict[str, type] = {
    "user_id": str,
    "rank": int,
    "item_id": str,
    "title": str,
    "score": float,
    "predicted_rating": float,
    "source": str,
    "model_version": str,
}


def recommend(
    command: typer.Context,
    user_id: Annotated[str | None, typer.Argument(help="The user. An unknown one gets popular items.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every user, one row for each item.")] = False,
    users: Annotated[Path | None, typer.Option(help="A file of users or of their ids; - is standard input.")] = None,
    columns: Columns = None,
    scenario: Annotated[str | None, typer.Option(help="A built-in or stored scenario.")] = None,
    n: Annotated[int | None, typer.Option("--n", "-n", help="Items for each user; by default 10.")] = None,
    model: Annotated[str | None, typer.Option(help="A model of the live version.")] = None,
    category: Annotated[list[str] | None, typer.Option(help="Only items in this category; may be repeated.")] = None,
    exclude_category: Annotated[list[str] | None, typer.Option(help="No item in this one; may be repeated.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="Never this item; may be repeated.")] = None,
    where: Annotated[str | None, typer.Option(help='Tests on attributes, as JSON: {"price": {"lte": 20}}.')] = None,
    described_only: Annotated[bool, typer.Option("--described-only", help="Only items with a description.")] = False,
    fields: Annotated[list[str] | None, typer.Option(help="An attribute to add; may be repeated.")] = None,
    diversity: Annotated[float | None, typer.Option(help="From 0, the best items, to 1, the most varied.")] = None,
    include_seen: Annotated[bool, typer.Option("--include-seen", help="Keep items that the user has met.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add the user's items that contributed most.")] = False,
    format: OutputFormat = None,
    output: Output = None,
) -> None:
    """Show a user's top items, or write many users' to a file. No service need be running."""
    from app.serving.list_options import list_request
    from app.serving.scenarios import settings_of

    if everyone + (user_id is not None) + (users is not None) != 1:
        raise InvalidInput("name one user, or give --users FILE or --all")
    options = _options(command.params)
    with _service() as (service, runner):
        settings = settings_of(scenario or "for_you", service.live.store_cache.scenarios)
        request = list_request(settings, options)
        for notice in runner.run(service.recommender.recommend(None, options)).get("notices", ()):
            print(notice, file=sys.stderr)  # and a bad model is refused before any file is opened
        extras = ["because"] * request.explain + ["attributes"] * bool(request.fields)
        if user_id is None:
            per_batch = _ROWS_AT_ONCE // max(len(request.page), 10)
            total, pages = _named(service, users, columns, per_batch) if users else _everyone(service, per_batch)
            batches = _lists(service, runner, options, total, pages)
        else:
            reply = runner.run(service.recommender.recommend(_user(user_id), options))
            if not output and not format:
                return _show(reply, extras)
            batches = iter([[reply]])

        from app.files.writer import write_table

        chosen = format or format_by_ending(output)
        write_table(map(_columns, batches), _COLUMNS | dict.fromkeys(extras, str), chosen, output)
    return None


def _options(flags: dict[str, Any]) -> "RequestOptions":
    """Check the flags that are options of a list. One that is not given is left to the scenario."""
    from app.serving.list_options import RequestOptions

    given: dict[str, Any] = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in flags.items()
        if name in RequestOptions.__annotations__ and value is not None and value is not False and value != ()
    }
    try:
        if "where" in given:
            given["where"] = orjson.loads(given["where"])
        return TypeAdapter(RequestOptions).validate_python(given)
    except orjson.JSONDecodeError as error:
        raise InvalidInput(f"--where: must be JSON ({error})") from None
    except ValidationError as error:
        raise InvalidInput(f"--{describe(error)}") from None


def _user(user_id: str) -> str:
    try:
        return parse_id(user_id)
    except ValueError as error:
        raise InvalidInput(f"the user: {error}") from None


@contextmanager
def _service() -> Iterator[tuple["Service", "Runner"]]:
    """Run the API's own serving code, so that a mailing holds what the site would show."""
    import asyncio

    from app.serving.service import Service
    from app.store.engine.migration import open_store

    settings = load_settings()
    service = Service(settings, open_store(settings, create=False))
    with asyncio.Runner() as runner:
        try:
            runner.run(service.live.current())
            if service.live.fault:
                raise SnapshotError(service.live.fault)
            runner.run(service.users.count_backlog())
            yield service, runner
        finally:
            service.live.store_cache.close()


def _everyone(service: "Service", per_batch: int) -> tuple[int, Iterator[list[str]]]:
    """Return how many users the store has, and their ids in batches."""
    from app.store import users

    def batches() -> Iterator[list[str]]:
        after = 0
        while page := service.database.read(users.page, "", after, per_batch):
            yield [user.user_id for user in page]
            after = page[-1].number

    return service.database.read(users.count), batches()


def _named(service: "Service", path: Path, columns: str | None, per_batch: int) -> tuple[int, Iterator[list[str]]]:
    """Return how many users a file names, and their ids in batches."""
    from app.files.user_ids import read_user_ids

    ids = read_user_ids(service.settings, path, columns)
    if unknown := [each for each in ids if not service.live.store_cache.directory.find(each)]:
        counted = f"{len(unknown):,} of {len(ids):,}, such as {unknown[0]!r}"
        print(f"Users whom the store does not know, and who get a stranger's list: {counted}.", file=sys.stderr)
    return len(ids), (ids[first : first + per_batch] for first in range(0, len(ids), per_batch))


def _lists(
    service: "Service", runner: "Runner", options: "RequestOptions", total: int, batches: Iterator[list[str]]
) -> Iterator[list["Recommendations"]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    async def lists(user_ids: list[str]) -> list["Recommendations"]:
        await service.live.store_cache.sync()
        return [await service.recommender.recommend(user_id, options) for user_id in user_ids]

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task("users", total=total)
        for user_ids in batches:
            yield runner.run(lists(user_ids))
            bar.advance(task, len(user_ids))


def _columns(replies: list["Recommendations"]) -> dict[str, list[Any]]:
    rows: list[dict[str, Any]] = [
        {
            **entry,
            "user_id": reply["user_id"],
            "rank": rank,
            "model_version": reply["model_version"],
            "because": "; ".join(each.get("title", each["item_id"]) for each in entry.get("because", ())) or None,
            "attributes": orjson.dumps(entry["attributes"]).decode() if "attributes" in entry else None,
        }
        for reply in replies
        for rank, entry in enumerate(reply["items"], 1)
    ]
    return {name: [row.get(name) for row in rows] for name in (*_COLUMNS, "because", "attributes")}


def _show(reply: "Recommendations", extras: list[str]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    columns = _columns([reply])
    names = ["rank", "item_id", "title", "score", "predicted_rating", "source", *extras]
    names = [name for name in names if any(value is not None for value in columns[name])]
    table = Table(*(name.replace("_", " ") for name in names), box=None, pad_edge=False)
    for row in zip(*(columns[name] for name in names), strict=True):
        # A title is shown as text: neither as markup, nor as commands to the terminal.
        cells = ("" if value is None else str(value) for value in row)
        table.add_row(*(Text("".join(each if each.isprintable() else " " for each in cell)) for cell in cells))
    for column in table.columns:
        column.overflow = "fold"
    Console().print(table if names else "No item qualifies.")
    print(f"Model {reply['model']}, " + (f"version {v}." if (v := reply["model_version"]) else "before any training."))
