"""Retraining from the shell."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.config import Settings, load_settings
from app.errors import InvalidInput, TrainingError

if TYPE_CHECKING:
    from app.store.engine.database import Database
    from app.store.jobs import StoredJob

Models = Annotated[
    list[str] | None, typer.Option(help="""A model's name, or 'name={"setting": value}'. May be repeated.""")
]


def train(
    model: Models = None,
    only: Annotated[bool, typer.Option("--only", help="Fit just those models, this once.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Publish whatever the quality check says.")] = False,
) -> None:
    """Retrain now. A running service picks the new version up by itself."""
    from app.store import state
    from app.store.engine.migration import open_store

    if only and not model:
        raise InvalidInput("--only: name the models to fit with --model")
    settings, request = load_settings(), {"models": parse_models(model or []), "only": only, "force": force}
    database = open_store(settings)
    result = train_and_wait(settings, database, request).result or {}
    print(result["verdict"])
    for name, reason in result["left_out"].items():
        print(f"Left out {name}: {reason}.")
    live = database.read(state.get).live_version == result["model_version"]
    print(f"Version {result['model_version']} is {'live' if live else 'kept'}.")


def parse_models(options: list[str]) -> dict[str, dict[str, Any]]:
    """Parse and check options of the form `name` or `name={settings as JSON}`."""
    from app.models.registry import configure

    try:
        models = {name: json.loads(text or "{}") for name, _, text in (each.partition("=") for each in options)}
    except ValueError as error:
        raise InvalidInput(f"--model: the settings after = must be JSON ({error})") from None
    configure(models)
    return models


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Yield a function that shows progress as a bar on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda done, stage: bar.update(task, completed=done, description=stage)


def train_and_wait(settings: Settings, database: "Database", request: dict[str, Any]) -> "StoredJob":
    """Queue a run and show its progress. It runs here unless another worker claims it first."""
    from app.cli.background import working
    from app.store import jobs

    with working(settings, database, jobs.RETRAIN), progress_bar() as show:
        job = database.write(jobs.submit, jobs.RETRAIN, request)
        try:
            while not (job := database.read(jobs.get, job.job_id)).ended:
                show(job.progress, job.stage or job.status)
                time.sleep(0.1)
        except KeyboardInterrupt:
            database.write(jobs.cancel, job.job_id)
            raise
    if job.status == "rejected":
        raise TrainingError((job.result or {})["verdict"])
    if job.status != "succeeded":
        raise TrainingError(f"the retrain ended as {job.status}" + (f": {job.error}" if job.error else ""))
    return job
