"""The `nextpick` command. Each command imports what it needs when it runs, so that all start quickly."""

import io
import logging
import sys
from collections.abc import Callable

import typer

from app.cli import demo, evaluate, files, recommend, serve, train
from app.errors import NextpickError
from app.logs import configure_logging

commands = typer.Typer(
    help="A REST recommendation service. Settings come from NEXTPICK_* environment variables.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # the boxed help shows flags as if they took a value
    pretty_exceptions_enable=False,  # they would print local variables, keys among them
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "serve": serve.serve,
    "worker": serve.worker,
    "migrate": serve.migrate,
    "import": files.import_file,
    "undo": files.undo,
    "export": files.export_file,
    "train": train.train,
    "evaluate": evaluate.evaluate,
    "recommend": recommend.recommend,
    "backup": files.backup,
    "restore": files.restore,
    "demo": demo.demo,
}
for _name, _command in _COMMANDS.items():
    commands.command(_name, short_help=_command.__doc__)(_command)


@commands.callback()
def _before(context: typer.Context) -> None:
    # The other commands print a report, not a log.
    if context.invoked_subcommand not in ("serve", "worker", "migrate", "demo"):
        logging.getLogger("nextpick").setLevel(logging.WARNING)


def main() -> None:
    configure_logging()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a report may quote text that the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        commands()
    except NextpickError as error:
        sys.exit(f"nextpick: {error}")
