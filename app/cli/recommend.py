"""Lists from the shell: one user's as a table, or everyone's as a file."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.files import Output, OutputFormat, format_by_ending
from app.config import load_settings
from app.data.fields import parse_id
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
    user_id: Annotated[str | None, typer.Argument(help="The user. An unknown one gets popular items.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every user, one row for each item.")] = False,
    n: Annotated[int, typer.Option("--n", "-n", min=1, max=1000, help="Items for each user.")] = 10,
    model: Annotated[str | None, typer.Option(help="A model of the live version.")] = None,
    category: Annotated[list[str] | None, typer.Option(help="Only items in this category; may be repeated.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="Never this item; may be repeated.")] = None,
    diversity: Annotated[float, typer.Option(min=0, max=1, help="From 0, the best items, to 1, the most varied.")] = 0,
    include_seen: Annotated[bool, typer.Option("--include-seen", help="Keep items that the user has met.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add the user's items that contributed most.")] = False,
    format: OutputFormat = None,
    output: Output = None,
) -> None:
    """Show a user's top items, or write every user's to a file. No service need be running."""
    if everyone == (user_id is not None):
        raise InvalidInput("name one user, or give --all")
    if math.isnan(diversity):
        raise InvalidInput("--diversity: must be a number from 0 to 1")
    request: RequestOptions = {
        "n": n,
        "model": model,
        "category": _ids("--category", category),
        "exclude": _ids("--exclude", exclude),
        "include_seen": include_seen,
        "diversity": diversity,
        "explain": explain,
    }
    with _service() as (service, runner):
        service.live.snapshot.model_set.for_lists(model)
        if user_id is None:
            batches = _everyones(service, runner, request)
        else:
            reply = runner.run(service.recommender.recommend(_ids("the user", [user_id])[0], request))
            if not output and not format:
                return _show(reply, explain)
            batches = iter([[reply]])

        from app.files.writer import write_table

        chosen = format or format_by_ending(output)
        write_table(map(_columns, batches), _COLUMNS | ({"because": str} if explain else {}), chosen, output)
    return None


def _ids(name: str, values: list[str] | None) -> list[str]:
    try:
        return [parse_id(value) for value in values or ()]
    except ValueError as error:
        raise InvalidInput(f"{name}: {error}") from None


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


def _everyones(service: "Service", runner: "Runner", request: "RequestOptions") -> Iterator[list["Recommendations"]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from app.store import users

    async def lists(page: list[users.StoredUser]) -> list["Recommendations"]:
        await service.live.store_cache.sync()
        return [await service.recommender.recommend(user.user_id, request) for user in page]

    console, after = Console(stderr=True), 0
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task("users", total=service.database.read(users.count))
        while page := service.database.read(users.page, "", after, _ROWS_AT_ONCE // max(request["n"], 10)):
            yield runner.run(lists(page))
            after = page[-1].number
            bar.advance(task, len(page))


def _columns(replies: list["Recommendations"]) -> dict[str, list[Any]]:
    rows: list[dict[str, Any]] = [
        {
            **entry,
            "user_id": reply["user_id"],
            "rank": rank,
            "model_version": reply["model_version"],
            "because": "; ".join(each.get("title", each["item_id"]) for each in entry.get("because", ())) or None,
        }
        for reply in replies
        for rank, entry in enumerate(reply["items"], 1)
    ]
    return {name: [row.get(name) for row in rows] for name in (*_COLUMNS, "because")}


def _show(reply: "Recommendations", explain: bool) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    columns = _columns([reply])
    names = ["rank", "item_id", "title", "score", "predicted_rating", "source", *(["because"] if explain else [])]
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
