"""An experiment's report, as the API gives it and as a stop freezes it."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from app.data.fields import DAY, iso, iso_day
from app.experiments.definition import Experiment, Measure
from app.experiments.observations import Observations, Sample
from app.experiments.statistics import Analysis, analyse
from app.experiments.verdict import verdict

_MAX_POINTS = 60

_Bound = Annotated[float | None, Field(description="An end of the lift's 95% interval, which holds at every look.")]


class ArmFigures(TypedDict):
    users: int
    mean: Annotated[float | None, Field(description="The metric for each user, neither capped nor adjusted.")]
    lift: Annotated[float | None, Field(description="Over the control, capped and adjusted: 0.04 is 4% more.")]
    low: _Bound
    high: _Bound


class ArmReport(ArmFigures):
    scenario: str
    share: float


class ExperimentDay(TypedDict):
    day: str
    arms: dict[str, ArmFigures]


class ReportedMetric(TypedDict):
    type: str
    measure: Measure


class ExperimentReport(TypedDict):
    name: str
    scenario: str
    metric: ReportedMetric
    status: Literal["running", "stopped"]
    started: str
    stopped: str | None
    kept: Annotated[str | None, Field(description="The arm that became the scenario at the stop.")]
    control: str
    verdict: str
    winner: str | None
    split_ok: Annotated[bool, Field(description="False if the arms' sizes do not fit their shares.")]
    variance_removed: Annotated[float, Field(description="The share that users' earlier events explain.")]
    cap: Annotated[float | None, Field(description="The most that one user counts for in a lift, if any was cut.")]
    arms: dict[str, ArmReport]
    days: Annotated[list[ExperimentDay], Field(description="The figures at the end of up to 60 evenly spread days.")]


def report(
    experiment: Experiment, observed: Observations, now: int, by_day: bool = True, stopped: bool = False
) -> ExperimentReport:
    definition, names = experiment.definition, experiment.arm_names
    sample = observed.sample(definition.metric.measure)
    analysis = analyse(sample, experiment.shares)
    figures = _figures(experiment, sample, analysis)
    today: ExperimentDay = {"day": iso_day(now // DAY), "arms": figures}
    return {
        "name": experiment.name,
        "scenario": definition.scenario,
        "metric": {"type": definition.metric.type, "measure": definition.metric.measure},
        "status": "stopped" if stopped else "running",
        "started": iso(experiment.started),
        "stopped": iso(now) if stopped else None,
        "kept": None,
        "control": names[0],
        "verdict": verdict(experiment, analysis, (now - experiment.started) / DAY, stopped),
        "winner": None if analysis.winner is None else names[analysis.winner],
        "split_ok": analysis.split_ok,
        "variance_removed": analysis.variance_removed,
        "cap": float(np.abs(sample.outcome).max()) if (sample.outcome != sample.measured).any() else None,
        "arms": {
            name: {"scenario": definition.arms[name].scenario, "share": share, **figures[name]}
            for name, share in zip(names, experiment.shares, strict=True)
        },
        "days": [*_earlier_days(experiment, observed, now // DAY), today] if by_day else [],
    }


def _earlier_days(experiment: Experiment, observed: Observations, today: int) -> list[ExperimentDay]:
    first = min(experiment.started // DAY, today)
    days: list[ExperimentDay] = []
    for day in np.unique(np.linspace(first, today, _MAX_POINTS).round().astype(int))[:-1].tolist():
        sample = observed.sample(experiment.definition.metric.measure, day)
        days.append({"day": iso_day(day), "arms": _figures(experiment, sample, analyse(sample, experiment.shares))})
    return days


def _figures(experiment: Experiment, sample: Sample, analysis: Analysis) -> dict[str, ArmFigures]:
    sums = np.bincount(sample.arms, sample.measured, len(analysis.arms)).tolist()
    figures: dict[str, ArmFigures] = {}
    for arm, name in enumerate(experiment.arm_names):
        users, comparison = analysis.arms[arm].users, analysis.comparisons.get(arm)
        low, high = comparison.interval if comparison and comparison.interval else (None, None)
        mean, lift = sums[arm] / users if users else None, comparison.lift if comparison else None
        figures[name] = {"users": users, "mean": mean, "lift": lift, "low": low, "high": high}
    return figures
