"""Embeds new and changed items with the text model: all the time in a child of the worker, and before a retrain."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING

from app.config import Settings
from app.data.arrays import quantised
from app.errors import NextpickError, Unavailable
from app.locks import file_lock
from app.processes import Child
from app.store import state, text_embeddings
from app.store.engine.database import Database

if TYPE_CHECKING:
    from app.models.text.encoder import TextEncoder

_AT_A_TIME = 64
_POLL_SECONDS, _RETRY_SECONDS = 0.5, 30

log = logging.getLogger("nextpick.embedding")


def embed_missing(
    settings: Settings, database: Database, report: Callable[[float], None] | None = None, changed_after: int = -1
) -> None:
    """Embed the items that lack an embedding, if there is a text model. `report` hears what share is done."""
    if not (model := settings.text_model):
        return
    numbers = database.read(text_embeddings.lacking, model, changed_after)
    for first in range(0, len(numbers), _AT_A_TIME):
        encoder = _encoder(model, settings.training_threads())
        with file_lock(settings.folder() / "embedding.lock"):  # or a retrain and the worker would do the same items
            if texts := database.read(text_embeddings.texts, model, numbers[first : first + _AT_A_TIME]):
                vectors = [quantised(encoder.encode(text)).tolist() for text in texts.values()]
                database.write(text_embeddings.put, model, texts, vectors)
        if report:
            report(first / len(numbers))


@contextmanager
def embedding_in_background(settings: Settings) -> Iterator[None]:
    """Keep a child process embedding, if there is a text model."""
    stopping = threading.Event()
    if settings.text_model:
        threading.Thread(target=_supervise, args=(settings, stopping), name="embedding", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def _supervise(settings: Settings, stopping: threading.Event) -> None:
    while not stopping.is_set():
        with closing(Child(_follow_items, settings)) as child:
            while not child.done():
                if stopping.wait(_POLL_SECONDS):
                    return
            try:
                child.result()
            except (NextpickError, RuntimeError) as error:
                log.error("items are not being embedded: %s", error)
        stopping.wait(_RETRY_SECONDS)


def _follow_items(settings: Settings) -> None:
    database, done = Database(settings), None
    while True:
        with suppress(Unavailable):
            current = database.read(state.get)
            same_history = done and done.timeline == current.timeline and done.sequence <= current.sequence
            embed_missing(settings, database, changed_after=done.sequence if done and same_history else -1)
            done = current
        time.sleep(_POLL_SECONDS)


@cache
def _encoder(model: str, threads: int) -> "TextEncoder":
    from app.models.text.encoder import TextEncoder

    return TextEncoder(model, threads)
