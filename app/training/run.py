"""One retrain: load, fit, write the snapshot, move the pointer."""

from datetime import UTC, datetime

from threadpoolctl import threadpool_limits

from app.config import Settings
from app.errors import TrainingError
from app.models.registry import configure
from app.ranking.ensemble import BASELINE, POPULAR
from app.ranking.rehearsal import rehearse
from app.snapshots.folder import Snapshots
from app.store import interactions, jobs, state, versions
from app.store.database import Database
from app.training.fitting import fit_all
from app.training.progress import Progress

DEFAULT_MODELS = ("item_knn", "bias_svd", "svdpp")
KEPT_VERSIONS = 5


def retrain(settings: Settings, database: Database, job: jobs.Job) -> None:
    progress = Progress(database, job)
    progress(0, "reading the data")
    asked, only = job.request.get("models") or {}, job.request.get("only", False)
    with database.reading() as transaction:
        trained_on = state.get(transaction)
        defaults = asked if only else settings.models or {name: {} for name in DEFAULT_MODELS}
        added = {} if only else state.added_models(transaction) | asked
        configs = configure({POPULAR: {}, BASELINE: {}} | defaults | added)
        with_texts = any(config.needs_text for config in configs.values())
        data = interactions.dataset(transaction, settings.liked_from, with_texts)
    if not len(data.ratings) and not len(data.events):
        raise TrainingError("there is nothing to train on: post ratings or events first")

    threads = settings.training_threads()
    with threadpool_limits(threads):
        ensemble, reports = fit_all(
            data, configs, list(defaults), threads, lambda done, stage: progress(0.1 + 0.8 * done, stage)
        )
    progress(0.9, "publishing")
    rehearse(ensemble)

    version = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{job.job_id[:6]}{job.attempt}"
    snapshots = Snapshots(settings)
    snapshots.save(version, trained_on.sequence, ensemble)
    report = {"models": reports, "rating_model": ensemble.rating_model, "list_model": ensemble.list_model}
    with database.writing() as transaction:
        jobs.finish(transaction, job, "succeeded", report | {"model_version": version})
        versions.publish(transaction, version, trained_on, report)
        if asked and not only:
            state.put(transaction, added_models=state.added_models(transaction) | asked)
        names = [each.version for each in versions.history(transaction)]
        versions.forget(transaction, names[KEPT_VERSIONS:])
        # Listed before the commit, while no other run can have begun to write a folder of its own.
        unwanted = set(snapshots.names()) - set(names[:KEPT_VERSIONS])
    snapshots.remove(unwanted)
