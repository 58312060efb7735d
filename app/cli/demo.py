"""The demo: synthetic data in a store of its own."""

import os
import socket
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from app.cli.serve import Port, run_server
from app.cli.train import train_and_wait
from app.config import PREFIX, load_settings
from app.errors import ConfigurationError
from app.processes import Child

_HOST = "127.0.0.1"


def demo(
    port: Port = 8000,
    folder: Annotated[Path, typer.Option(help="Where the demo keeps its store.")] = Path("nextpick-demo"),
) -> None:
    """Load synthetic films and a shop into a store of their own, train, and serve."""
    from app.cli import demo_shop
    from app.cli.demo_data import generate
    from app.data.fields import now
    from app.data.records import RatingColumns
    from app.store import items, ratings, state, users
    from app.store.engine.migration import open_store

    if _listening(port):
        raise ConfigurationError(f"port {port} is in use: choose another with --port, or `make run PORT=…`")
    # No setting meant for a real store may lead the demo's data there.
    for name in [name for name in os.environ if name.upper().startswith(PREFIX)]:
        del os.environ[name]
    os.environ[f"{PREFIX}DATA_DIR"] = str(folder)
    settings = load_settings()
    database = open_store(settings)
    if database.read(state.get).sequence == 0:
        data = generate(now())
        with database.writing() as transaction:
            items.upsert(transaction, data.items)
            users.upsert(transaction, data.users)
            ratings.upsert(transaction, RatingColumns.of(data.ratings))
            events = demo_shop.load(transaction, now())
        print(f"Loaded {len(data.ratings):,} ratings of made-up films and {events:,} events of a shop into {folder}.")
    if database.read(state.get).live_version is None:
        print("Training. The first run on a machine also compiles the kernels.", flush=True)
        with closing(Child(_compile_ahead)):
            train_and_wait(settings, database, {})
    database.close()

    threading.Thread(target=_print_links, args=(port, settings.admin_secret()), daemon=True).start()
    run_server(settings, _HOST, port)


def _compile_ahead() -> None:
    """On a spare core, fill numba's cache with the kernels that the retrain and the server come to last."""
    os.nice(19)
    from app.ranking.warmup import warm_up_catalogue, warm_up_lists

    warm_up_lists()
    warm_up_catalogue()


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _print_links(port: int, key: str) -> None:
    """Print the demo's links once it listens. The key is in a fragment, which a browser never sends to a server."""
    while not _listening(port):
        time.sleep(0.05)
    address = f"http://{_HOST}:{port}"
    print(
        f"""
The demo is ready, and all of its data is synthetic. Open the dashboard, signed in:

  {address}/#key={key}

Or, in another terminal:

  curl '{address}/users/ada/recommendations?n=3'
  curl '{address}/predict?user_id=ada&item_id=lunar-colony'
  curl {address}/ratings -H 'Content-Type: application/json' \\
    -d '{{"user_id": "me", "item_id": "cold-alibi", "rating": 5}}'
  curl '{address}/users/me/recommendations?n=3'

Ctrl-C stops it.
""",
        flush=True,
    )
