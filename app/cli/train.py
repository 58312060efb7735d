"""Retraining from the shell."""

import time
from typing import TYPE_CHECKING, Any

from app.config import Settings, load_settings
from app.errors import TrainingError

if TYPE_CHECKING:
    from app.store.database import Database
    from app.store.jobs import Job


def train() -> None:
    """Retrain now. A running service picks the new version up by itself."""
    from app.store.migration import open_store

    settings = load_settings()
    job = train_and_wait(settings, open_store(settings), {})
    print(f"Version {(job.result or {})['model_version']} is live.")


def train_and_wait(settings: Settings, database: "Database", request: dict[str, Any]) -> "Job":
    """Queue a run and show its progress. It runs here unless another worker claims it first."""
    from rich.console import Console
    from rich.progress import Progress

    from app.cli.background import working
    from app.store import jobs

    console = Console(stderr=True)
    with (
        working(settings, database, jobs.RETRAIN),
        Progress(console=console, transient=True, disable=not console.is_terminal) as bar,
    ):
        job, task = database.write(jobs.submit, jobs.RETRAIN, request), bar.add_task("queued", total=1)
        try:
            while not (job := database.read(jobs.get, job.job_id)).ended:
                bar.update(task, completed=job.progress, description=job.stage or job.status)
                time.sleep(0.1)
        except KeyboardInterrupt:
            database.write(jobs.cancel, job.job_id)
            raise
    if job.status != "succeeded":
        raise TrainingError(f"the retrain ended as {job.status}" + (f": {job.error}" if job.error else ""))
    return job
