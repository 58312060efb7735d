"""Building the report of a retrain job."""

from collections.abc import Collection

import numpy as np

from app.jobs.retrain_report import RetrainReport
from app.models.registry import MODELS
from app.ranking.model_set import ModelSet
from app.training import quality_gate
from app.training.fit import Fitter
from app.training.plan import TrainingInput, TrainingPlan
from app.training.selection_result import Findings, Selection
from app.training.verdict import verdict


def rejected(
    given: TrainingInput, selection: Selection, findings: Findings, fitter: Fitter, faults: list[str]
) -> RetrainReport:
    """Report a run that the quality check stopped."""
    report = _report(given, selection, findings, fitter, served=())
    report["verdict"] = quality_gate.rejection(faults)
    return report


def published(
    given: TrainingInput,
    plan: TrainingPlan,
    selection: Selection,
    findings: Findings,
    fitter: Fitter,
    faults: list[str],
    model_set: ModelSet,
) -> RetrainReport:
    """Report a run whose models are served. It has `faults` only if it was forced."""
    report = _report(given, selection, findings, fitter, model_set.scorers)
    unmeasured = "Published as asked, with nothing held out to measure it."
    sentences = [verdict(selection, findings) if plan.validate else unmeasured]
    if faults:
        sentences.append(f"Published by force, although {'; '.join(faults)}.")
    for name in (*given.added, *given.suspects):
        if name in report["left_out"]:
            sentences.append(f"{name} is left out, because {report['left_out'][name]}.")
    report["verdict"], report["contest"] = " ".join(sentences), not plan.refit
    return report


def findings_in(report: RetrainReport) -> Findings:
    """Read back the findings of the selection behind a version, for a run that only fits it again."""
    metrics = {name: model["metrics"] for name, model in report["models"].items()}
    return Findings(metrics, report.get("left_out", {}), [], report.get("replay"))


def _report(
    given: TrainingInput, selection: Selection, findings: Findings, fitter: Fitter, served: Collection[str]
) -> RetrainReport:
    models = {name: fitted.copy() for name, fitted in fitter.reports.items()}
    for name, model in models.items():
        model["served"] = name in served
        model["metrics"] = {metric: round(value, 5) for metric, value in findings.metrics.get(name, {}).items()}
    data, unwanted = given.data, set(served)
    if not len(data.ratings):  # then only someone who asked for a rating model needs to hear why it is missing
        asked = {*(given.named or ()), *selection.added, *given.suspects}
        unwanted |= {name for name, model in MODELS.items() if model.needs_ratings} - asked
    return RetrainReport(
        verdict=None,
        models=models,
        replay=findings.replay,
        rating_model=selection.rating_model,
        list_model=selection.list_model,
        left_out={name: why for name, why in (findings.left_out | fitter.failures).items() if name not in unwanted},
        contest=True,
        list_change=None,
        data={
            "ratings": len(data.ratings),
            "events": len(data.events) + len(data.visitors),
            "users": int(np.count_nonzero(data.ratings.row_counts + data.events.row_counts)) + len(data.visitors),
            "items": int(np.count_nonzero(data.active_items)),
        },
    )
