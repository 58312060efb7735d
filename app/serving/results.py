"""Adds up lists and the events credited to them, by scenario, day, arm and version."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Annotated, NotRequired, TypeVar

from pydantic import Field
from typing_extensions import TypedDict

from app.data.fields import iso_day
from app.store import results
from app.store.engine.transaction import Read
from app.store.results import Credited, Served

Key = TypeVar("Key", bound=tuple[str | int, ...])

ALL_DAYS = range(-(10**6), 10**6)


class ResultFigures(TypedDict):
    lists: int
    events: Annotated[dict[str, int], Field(description="The credited events, by type.")]
    rates: Annotated[dict[str, float], Field(description="Events for each list, by type. Empty without lists.")]
    values: Annotated[dict[str, float], Field(description="Their summed `value`, by type. Returns are negative.")]
    value: Annotated[float, Field(description="The sum of `values`.")]


class ScenarioResults(ResultFigures):
    scenario: str


class DayResults(TypedDict):
    day: str
    scenarios: list[ScenarioResults]


class ArmResults(ScenarioResults):
    experiment: str
    arm: str


class VersionResults(ScenarioResults):
    model_version: str | None


class Results(TypedDict):
    window_days: Annotated[int, Field(description="How long after an event with a list id a purchase is credited.")]
    scenarios: list[ScenarioResults]
    days: Annotated[list[DayResults], Field(description="Those with a list or a credited event, in order.")]
    arms: list[ArmResults]
    versions: NotRequired[list[VersionResults]]


def summarise(transaction: Read, days: range = ALL_DAYS, by_version: bool = False) -> Results:
    rows: list[Served | Credited] = [
        *results.served(transaction, days, by_version),
        *results.credited(transaction, days, by_version),
    ]
    by_scenario = _added(rows, lambda row: (row.origin.scenario,))
    by_day = _added(rows, lambda row: (row.day, row.origin.scenario))
    by_arm = _added(rows, lambda row: (row.origin.scenario, row.origin.experiment, row.origin.arm))
    summary: Results = {
        "window_days": results.WINDOW_DAYS,
        "scenarios": [{"scenario": name, **figures} for (name,), figures in by_scenario],
        "days": [
            {"day": iso_day(day), "scenarios": [{"scenario": name, **figures} for (_, name), figures in of_day]}
            for day, of_day in groupby(by_day, lambda each: each[0][0])
        ],
        "arms": [
            {"scenario": name, "experiment": experiment, "arm": arm, **figures}
            for (name, experiment, arm), figures in by_arm
            if experiment
        ],
    }
    if by_version:
        summary["versions"] = [
            {"scenario": name, "model_version": version or None, **figures}
            for (name, version), figures in _added(rows, lambda row: (row.origin.scenario, row.origin.model_version))
        ]
    return summary


def _added(
    rows: Iterable[Served | Credited], key: Callable[[Served | Credited], Key]
) -> list[tuple[Key, ResultFigures]]:
    """Return the figures of the rows that share each key, in order of key."""
    groups: dict[Key, list[Served | Credited]] = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return [(each, _figures(groups[each])) for each in sorted(groups)]


def _figures(rows: list[Served | Credited]) -> ResultFigures:
    lists = sum(row.lists for row in rows if isinstance(row, Served))
    events: dict[str, int] = {}
    values: dict[str, float] = {}
    for row in rows:
        if isinstance(row, Credited):
            events[row.type] = events.get(row.type, 0) + row.events
            if row.value:
                values[row.type] = round(values.get(row.type, 0) + row.value, 8)  # or 0.1 + 0.2 would show its error
    rates = {name: count / lists for name, count in events.items() if lists}
    return {"lists": lists, "events": events, "rates": rates, "values": values, "value": round(sum(values.values()), 8)}
