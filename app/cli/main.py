"""The `nextpick` command. Each command imports what it needs when it runs, so that all start quickly."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from app.cli import demo, serve, train
from app.errors import NextpickError
from app.logs import configure_logging

commands = typer.Typer(
    help="A REST recommendation service. Settings come from NEXTPICK_* environment variables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, keys among them
)
for _command in (serve.serve, serve.worker, serve.migrate, train.train, demo.demo):
    commands.command()(_command)
for _module in ("evaluate", "recommend", "files"):
    if find_spec(f"app.cli.{_module}"):
        for _name, _function in import_module(f"app.cli.{_module}").COMMANDS.items():
            commands.command(_name)(_function)


def main() -> None:
    configure_logging()
    try:
        commands()
    except NextpickError as error:
        sys.exit(f"nextpick: {error}")
