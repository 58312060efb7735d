"""The scheduler and the workers, as threads of the command that wants them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

from app.config import Settings
from app.errors import ConfigurationError, InvalidInput
from app.jobs.worker import Worker
from app.store import jobs
from app.store.engine.database import Database

TASKS = {jobs.RETRAIN: "app.training.retrain:retrain", jobs.IMPORT: "app.files.importing.apply:apply"}


def check_models(settings: Settings) -> None:
    if settings.text_model and not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        raise ConfigurationError("NEXTPICK_TEXT_MODEL needs an extra: run `pip install 'nextpick[embeddings]'`")
    if settings.models:
        from app.models.registry import configure

        try:
            configure(settings.models)
        except InvalidInput as error:
            raise ConfigurationError(f"NEXTPICK_MODELS: {error}") from None


@contextmanager
def working(settings: Settings, database: Database, *kinds: str) -> Iterator[None]:
    check_models(settings)
    with ExitStack() as stack:
        for kind in kinds:
            worker = Worker(settings, database, kind, TASKS[kind])
            worker.start()
            stack.callback(worker.stop)
        yield


@contextmanager
def scheduling_and_working(settings: Settings, database: Database) -> Iterator[None]:
    from app.files.importing.apply import tidy
    from app.jobs.embedding import embedding_in_background
    from app.jobs.schedule import parse_schedule
    from app.jobs.scheduler import Scheduler

    scheduler = Scheduler(database, parse_schedule(settings.retrain_every), settings)
    tidy(settings, database)
    with working(settings, database, *TASKS), embedding_in_background(settings):
        scheduler.start()
        try:
            yield
        finally:
            scheduler.stop()
