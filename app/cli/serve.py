"""The long-running commands."""

import logging
import os
import signal
import threading
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from app.config import Settings, load_settings
from app.errors import ConfigurationError

if TYPE_CHECKING:
    from fastapi import FastAPI

Host = Annotated[str, typer.Option(help="Any but a loopback address needs NEXTPICK_API_KEY or NEXTPICK_READ_KEY.")]
Port = Annotated[int, typer.Option(min=1, max=65535)]

_SHUTDOWN_SECONDS = 15
_IDLE_SECONDS = 75  # longer than the 60 of most load balancers, so that it is they who close an idle connection

log = logging.getLogger("nextpick")


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1, max=256, help="API processes.")] = 1,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave training to `nextpick worker`.")] = False,
) -> None:
    """Migrate, then run the API, the scheduler and the training worker."""
    run_server(load_settings(), host, port, workers, with_worker=not no_worker)


def worker() -> None:
    """Run the scheduler and the training worker alone."""
    from app.cli.background import scheduling_and_working
    from app.store.engine.migration import open_store

    settings, stopping = load_settings(), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with scheduling_and_working(settings, open_store(settings)):
        log.info("waiting for jobs")
        stopping.wait()


def migrate() -> None:
    """Create the store, or bring it up to this version's format."""
    from app.store.engine.migration import open_store
    from app.store.engine.schema import REVISION

    open_store(load_settings()).close()
    print(f"The store has format {REVISION}, the current one.")


def run_server(settings: Settings, host: str, port: int, workers: int = 1, with_worker: bool = True) -> None:
    import uvicorn

    from app.api.connection import HttpConnection
    from app.api.guard import is_loopback
    from app.api.traffic import FOLDER_VARIABLE
    from app.cli.background import scheduling_and_working
    from app.store.engine.migration import open_store

    if settings.local_only and not is_loopback(host):
        raise ConfigurationError(f"set NEXTPICK_API_KEY to listen on {host}: without a key, only loopback is allowed")
    database = open_store(settings)
    settings.admin_secret()
    where = "NEXTPICK_ADMIN_KEY" if settings.admin_key else settings.data_dir / "admin.key"
    # uvicorn raises the signal again once it has stopped; by default that would skip handing a running job back.
    signal.signal(signal.SIGTERM, _exit_cleanly)
    with ExitStack() as stack:
        if with_worker:
            stack.enter_context(scheduling_and_working(settings, database))
        if workers > 1:
            shared = TemporaryDirectory(prefix="traffic-", dir=settings.folder(), ignore_cleanup_errors=True)
            os.environ[FOLDER_VARIABLE] = stack.enter_context(shared)
        log.info("starting on http://%s:%d; the admin key is in %s", host, port, where)
        uvicorn.run(
            f"{__name__}:application",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            http=HttpConnection,
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            timeout_worker_healthcheck=60,
        )


def _exit_cleanly(*_: object) -> None:
    raise SystemExit(0)


def application() -> "FastAPI":
    """Build the application of one API process."""
    from app.api.application import Application
    from app.logs import configure_logging

    configure_logging()
    return Application(load_settings())
