"""One retrain: read, plan, select models if that is due, check, fit on everything, write the snapshot, publish."""

import logging
from typing import cast

from app.config import Settings
from app.data.fields import iso, now
from app.errors import SnapshotError, TrainingError
from app.evaluation.list_metrics import list_change, max_eval_users
from app.jobs import retention
from app.jobs.embedding import embed_missing
from app.jobs.progress import Progress
from app.jobs.retrain_report import RetrainReport
from app.models.registry import MODELS
from app.ranking.catalogue import Catalogue
from app.ranking.model_set import ModelSet
from app.ranking.pipeline import ListPipeline
from app.ranking.warmup import warm_up_models
from app.snapshots.folder import Snapshots
from app.store import jobs, numbering, state, versions
from app.store.engine.database import Database
from app.store.feeds import changes, interactions
from app.training import quality_gate, report
from app.training.fit import Fitter, fit_selected, training_context
from app.training.plan import TrainingInput, TrainingRequest, plan
from app.training.selection import select
from app.training.selection_result import STORED_AS, Selection

log = logging.getLogger("nextpick.training")


def retrain(settings: Settings, database: Database, job: jobs.StoredJob) -> None:
    progress, request, snapshots = Progress(database, job), TrainingRequest(**job.request), Snapshots(settings)
    embed_missing(settings, database, lambda done: progress(0, f"embedding items: {done:.0%}"))
    progress(0, "reading the data")
    given, store_state, live_report = _read(settings, database, request)
    planned, serving = plan(given, request), _loaded(snapshots, store_state.live_version)

    with training_context(settings) as context:
        fitter = Fitter(context, lambda done, stage: progress(0.05 + 0.9 * done, stage))
        if planned.refit and live_report:
            selection, findings, faults = planned.refit, report.findings_in(live_report), []
            fitter.reports |= live_report["models"]
        else:
            selection, findings = select(
                given, planned, fitter, serving.data.ratings_by(given.data) if serving else None
            )
            faults = findings.faults
            if given.live and serving:
                faults = faults + quality_gate.regressions(selection, given.live, planned.check_lists)
        if serving:
            faults = quality_gate.swapped_ids(given, serving.data) + faults
        if faults and not request.force:
            _reject(database, job, given, request, report.rejected(given, selection, findings, fitter, faults))
            return
        model_set = fit_selected(selection, given.data, fitter, planned.required, given.catalogue, bool(planned.refit))

    progress(0.95, "publishing")
    warm_up_models(model_set)
    result = report.published(given, planned, selection, findings, fitter, faults, model_set)
    if serving:
        before, after = (ListPipeline.of(each, given.catalogue) for each in (serving, model_set))
        result["list_change"] = list_change(before, after, max_eval_users(given.data) // 5)

    version = retention.version_name(job, store_state.store_id)
    snapshots.save(version, store_state.sequence, model_set)
    with database.writing() as transaction:
        record = {**result, STORED_AS: selection.model_dump(mode="json")}
        versions.publish(transaction, version, store_state, record, given.read)
        if state.get(transaction).live_version != version:
            held_back = "A rollback holds, so this version is kept but not live: activate it to serve it."
            result["verdict"] = f"{result['verdict']} {held_back}"
        jobs.finish(transaction, job, "succeeded", {**result, "model_version": version})
        if request.models and not request.only:
            state.put(transaction, added_models=state.added_models(transaction) | request.models)
        retention.expire(transaction)
    retention.sweep(database, snapshots)


def _read(
    settings: Settings, database: Database, request: TrainingRequest
) -> tuple[TrainingInput, state.State, RetrainReport | None]:
    """Read the run's input, the store's state and the live version's report, all in one transaction."""
    read = now()
    with database.reading() as transaction:
        current, live = state.get(transaction), versions.live(transaction)
        rejection = versions.rejection(transaction)
        named = request.models if request.only else settings.models
        added = {} if request.only else state.added_models(transaction)
        suspects: tuple[str, ...] = ()
        # A model that exhausts the memory cannot be caught, and must not keep the others stale.
        if request.scheduled and versions.last_scheduled_run_failed(transaction):
            added, suspects = {}, tuple(added)
        names = {*(named or ()), *added, *request.models}
        with_texts = any(MODELS[name].needs_text for name in names if name in MODELS)
        data = interactions.dataset(transaction, settings.liked_from, with_texts)
        catalogue, shared_ids = Catalogue.of(changes.all_items(transaction)), numbering.shared_ids(transaction)
    if not len(data.pairs) and not len(data.visitors):
        raise TrainingError("there is nothing to train on: post ratings, or events of a type that is not ignored")
    given = TrainingInput(
        data,
        named,
        added,
        suspects,
        live=Selection.stored_in(live.report) if live else None,
        rejected_since=rejection.since if rejection else None,
        read=read,
        written=current.written,
        catalogue=catalogue,
        shared_ids=shared_ids,
    )
    return given, current, cast(RetrainReport, live.report) if live else None


def _loaded(snapshots: Snapshots, version: str | None) -> ModelSet | None:
    try:
        snapshot = snapshots.load(version) if version else None
        return snapshot.model_set if snapshot and not snapshot.outdated else None
    except SnapshotError as error:
        log.warning("%s; this run replaces it without comparing the two", error)
        return None


def _reject(
    database: Database, job: jobs.StoredJob, given: TrainingInput, request: TrainingRequest, result: RetrainReport
) -> None:
    log.warning("retrain job %s: %s", job.job_id, result["verdict"])
    # A trial of chosen models says nothing about whether the service is going stale.
    since = given.rejected_since or (None if request.only else given.read)
    database.write(jobs.finish, job, "rejected", {**result, "rejected_since": since and iso(since)})
