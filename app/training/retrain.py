"""One retrain: load, hold the contest if one is due, check, fit on everything, write the snapshot, publish."""

import logging
from datetime import UTC, datetime
from typing import Any, NamedTuple

from app.config import Settings
from app.data.dataset import Dataset
from app.data.fields import DAY, iso, now
from app.errors import SnapshotError, TrainingError
from app.evaluation.metrics import list_change
from app.evaluation.order import without_arrival_times
from app.jobs import retention
from app.jobs.progress import Progress
from app.models.registry import MODELS
from app.ranking.model_set import ModelSet
from app.ranking.warmup import warm_up_models
from app.snapshots.folder import Snapshots
from app.store import jobs, state, versions
from app.store.engine.database import Database
from app.store.feeds import interactions
from app.training import quality_gate
from app.training.fit import Fitter, fit_selected, training_context
from app.training.plan import line_up
from app.training.recipe import ModelSpecs, Recipe
from app.training.selection import SHARE_OF_WORK, baseline_error, contest, max_eval_users

GROWTH = 0.2
_DRIFT = 1.02  # of the baseline's RMSE
_CHEAP_TO_VALIDATE = 20_000  # interactions

log = logging.getLogger("nextpick.training")


class Request(NamedTuple):
    models: ModelSpecs = {}  # noqa: RUF012 (never changed)
    only: bool = False
    force: bool = False
    scheduled: bool = False


class TrainingInput(NamedTuple):
    """What the store held, all read in one transaction."""

    read: int
    state: state.State
    data: Dataset
    named: ModelSpecs | None
    added: ModelSpecs
    suspects: list[str]  # added models that sit this run out
    live: Recipe | None
    rejected_since: int | None


def retrain(settings: Settings, database: Database, job: jobs.Job) -> None:
    progress, request, snapshots = Progress(database, job), Request(**job.request), Snapshots(settings)
    progress(0, "reading the data")
    found = _read(settings, database, request)
    data, serving = found.data, _loaded(snapshots, found.state.live_version)
    lineup = line_up(data, found.named, found.added, request.models, request.only, request.force)
    lineup.left_out |= dict.fromkeys(found.suspects, "the run before this one failed, and this model may be why")

    with training_context(settings) as context:
        fitter = Fitter(context, lambda done, stage: progress(0.05 + 0.9 * done, stage))
        refit = found.live if request.scheduled and found.live and not _contest_due(found, found.live) else None
        # A forced run of chosen models needs no judging, so it fits them twice only where that costs little.
        validate = not (request.only and request.force) or (
            len(data.ratings) + len(data.events) <= _CHEAP_TO_VALIDATE and not data.texts
        )
        earlier = serving.data.ratings if serving else None
        recipe = refit or contest(data, lineup, fitter, validate, earlier).model_copy(
            update=_circumstances(found, request)
        )

        faults = [] if refit else list(recipe.faults)
        if found.live and serving and not refit:
            faults += quality_gate.rating_regressions(recipe, found.live)
            if not (request.only and lineup.lists_fall_back):
                faults += quality_gate.list_regressions(recipe, found.live)
        if faults and not request.force:
            _reject(database, job, found, _report(recipe, fitter, data, None), faults, request)
            return
        model_set = fit_selected(recipe, data, fitter, lineup.required, SHARE_OF_WORK if validate and not refit else 0)

    progress(0.95, "publishing")
    warm_up_models(model_set)
    report = _report(recipe, fitter, data, model_set)
    report["contest"] = not refit
    if serving:
        report["list_change"] = list_change(serving.trained, model_set.trained, max_eval_users(data) // 5)
    verdict = quality_gate.verdict(recipe) if validate else "Published as asked, with nothing held out to measure it."
    notes = [f"Published by force, although {'; '.join(faults)}."] if faults else []
    notes += [f"{name} is left out, because {report['left_out'][name]}." for name in _missed(found, model_set, report)]
    report["verdict"] = " ".join([verdict, *notes])

    version = f"{datetime.now(UTC):%Y%m%d-%H%M%S}{retention.label(job)}"
    snapshots.save(version, found.state.sequence, model_set)
    with database.writing() as transaction:
        result = report | {"model_version": version}
        versions.publish(
            transaction, version, found.state, report | {"recipe": recipe.model_dump(mode="json")}, found.read
        )
        if state.get(transaction).live_version != version:
            result["verdict"] += " A rollback holds, so this version is kept but not live: activate it to serve it."
        jobs.finish(transaction, job, "succeeded", result)
        if request.models and not request.only:
            state.put(transaction, added_models=state.added_models(transaction) | request.models)
        retention.expire(transaction)
    retention.sweep(database, snapshots)


def _read(settings: Settings, database: Database, request: Request) -> TrainingInput:
    read = now()
    with database.reading() as transaction:
        current, live = state.get(transaction), versions.live(transaction)
        rejection = versions.rejection(transaction)
        named = request.models if request.only else settings.models
        added, suspects = {} if request.only else state.added_models(transaction), []
        # A model that exhausts the memory cannot be caught, and must not keep the others stale.
        if request.scheduled and versions.last_scheduled_run_failed(transaction):
            added, suspects = {}, list(added)
        names = {*(named or ()), *added, *request.models}
        with_texts = any(MODELS[name].needs_text for name in names if name in MODELS)
        data = interactions.dataset(transaction, settings.liked_from, with_texts)
    if not len(data.ratings) and not len(data.events):
        raise TrainingError("there is nothing to train on: post ratings or events first")
    recipe = Recipe.recorded(live.report) if live else None
    data = without_arrival_times(data)
    return TrainingInput(read, current, data, named, added, suspects, recipe, rejection.since if rejection else None)


def _loaded(snapshots: Snapshots, version: str | None) -> ModelSet | None:
    try:
        return snapshots.load(version).model_set if version else None
    except SnapshotError as error:
        log.warning("%s; this run replaces it without comparing the two", error)
        return None


def _circumstances(found: TrainingInput, request: Request) -> dict[str, Any]:
    wishes = {"named": found.named, "added": found.added | request.models, "once": request.only}
    return {"decided": found.read, "written": found.state.written, **wishes}


def _contest_due(found: TrainingInput, recipe: Recipe) -> bool:
    data, then = found.data, recipe.figures
    turnover = max(found.state.written - recipe.written, then.interactions - len(data.ratings) - len(data.events))
    if (
        recipe.once
        or found.rejected_since is not None
        or found.read - recipe.decided >= DAY
        or turnover >= GROWTH * then.interactions
        or (recipe.named, recipe.added, then.scale) != (found.named, found.added, data.scale)
        or (recipe.rating_model is None) != (len(data.ratings) == 0)
    ):
        return True
    # A bad load may be too small to count as growth, and a refit would publish it unchecked.
    error = baseline_error(data) if then.baseline_squared_error else None
    return bool(error and then.baseline_squared_error and error.exceeds(then.baseline_squared_error, _DRIFT**2, 0))


def _report(recipe: Recipe, fitter: Fitter, data: Dataset, model_set: ModelSet | None) -> dict[str, Any]:
    models = {
        name: report
        | {
            "served": bool(model_set and name in model_set.scorers),
            "metrics": {metric: round(value, 5) for metric, value in recipe.metrics.get(name, {}).items()},
        }
        for name, report in (recipe.reports | fitter.reports).items()
    }
    counts = {"ratings": len(data.ratings), "events": len(data.events)}
    counts |= {"users": int((data.ratings.row_counts + data.events.row_counts > 0).sum())}
    counts |= {"items": int((data.ratings.column_counts + data.events.column_counts > 0).sum())}
    return {
        "models": models,
        "rating_model": recipe.rating_model,
        "list_model": recipe.list_model,
        "left_out": recipe.left_out | fitter.failures,
        "contest": True,
        "list_change": None,
        "data": counts,
    }


def _missed(found: TrainingInput, model_set: ModelSet, report: dict[str, Any]) -> list[str]:
    """The models that someone added and that this version lacks."""
    wanted = (*found.added, *found.suspects)
    return [name for name in wanted if name not in model_set.scorers and name in report["left_out"]]


def _reject(
    database: Database, job: jobs.Job, found: TrainingInput, report: dict[str, Any], faults: list[str], request: Request
) -> None:
    verdict = quality_gate.rejection(faults)
    log.warning("retrain job %s: %s", job.job_id, verdict)
    # A trial of chosen models says nothing about whether the service is going stale.
    since = found.rejected_since or (None if request.only else found.read)
    database.write(jobs.finish, job, "rejected", report | {"verdict": verdict, "rejected_since": since and iso(since)})
