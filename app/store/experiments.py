"""Experiments: their definitions and, once they are stopped, their reports."""

from typing import NamedTuple

import orjson

from app.errors import Conflict, NotFound
from app.experiments.definition import Definition, Experiment
from app.experiments.report import ExperimentReport
from app.store import state
from app.store.engine.transaction import Lookup, Read, SqlRows, Write, dump_json

_SELECT = "SELECT name, definition, started, report FROM experiments"


class StoredExperiment(NamedTuple):
    experiment: Experiment
    final_report: ExperimentReport | None  # None while it runs


def _stored(rows: SqlRows) -> list[StoredExperiment]:
    return [
        StoredExperiment(
            Experiment(name, Definition.model_validate_json(definition), started),
            orjson.loads(report) if report else None,
        )
        for name, definition, started, report in rows
    ]


RUNNING: Lookup[dict[str, Experiment]] = Lookup(
    f"{_SELECT} WHERE report IS NULL", (), lambda rows: {each.definition.scenario: each for each, _ in _stored(rows)}
)
"""Looks up the running experiments, by the scenario that each one splits."""


def get_all(transaction: Read) -> list[StoredExperiment]:
    """Return every experiment, newest first."""
    return _stored(transaction.sql(f"{_SELECT} ORDER BY started DESC, name").fetchall())


def find(transaction: Read, name: str) -> StoredExperiment | None:
    found = _stored(transaction.sql(f"{_SELECT} WHERE name = ?", name).fetchall())
    return found[0] if found else None


def get(transaction: Read, name: str) -> StoredExperiment:
    if found := find(transaction, name):
        return found
    raise NotFound(f"there is no experiment {name!r}", "experiment_not_found")


def start(transaction: Write, name: str, definition: Definition, started: int | None = None) -> Experiment:
    """Start an experiment, by default now. Starting a running one again with the same definition changes nothing."""
    text = definition.model_dump_json()  # compared as text, since the order of the arms matters
    if held := find(transaction, name):
        if held.final_report or held.experiment.definition.model_dump_json() != text:
            cause = "has been stopped" if held.final_report else "is running, and cannot be changed"
            raise Conflict(f"the experiment {name!r} {cause}: use another name", "experiment_exists")
        return held.experiment
    if other := transaction.look_up(RUNNING).get(definition.scenario):
        raise _in_use(definition.scenario, other)
    experiment = Experiment(name, definition, transaction.now if started is None else started)
    statement = "INSERT INTO experiments (name, definition, started) VALUES (?, ?, ?)"
    transaction.sql(statement, name, text, experiment.started)
    state.mark_scenarios_changed(transaction)
    return experiment


def stop(transaction: Write, report: ExperimentReport) -> None:
    """End the experiment, with that as its report from now on."""
    statement = "UPDATE experiments SET report = ? WHERE name = ?"
    transaction.sql(statement, dump_json(report), report["name"])
    state.mark_scenarios_changed(transaction)


def delete(transaction: Write, name: str) -> None:
    if (held := find(transaction, name)) and not held.final_report:
        raise Conflict(f"the experiment {name!r} is running: stop it first", "experiment_running")
    transaction.sql("DELETE FROM exposures WHERE experiment = ?", name)
    transaction.sql("DELETE FROM experiments WHERE name = ?", name)


def require_unused(transaction: Read, scenario: str) -> None:
    """Raise `Conflict` if a running experiment splits that scenario, or has it as an arm."""
    for experiment in transaction.look_up(RUNNING).values():
        if scenario in experiment.definition.scenarios:
            raise _in_use(scenario, experiment)


def _in_use(scenario: str, experiment: Experiment) -> Conflict:
    message = f"the scenario {scenario!r} is in the running experiment {experiment.name!r}: stop that first"
    return Conflict(message, "scenario_in_experiment")
