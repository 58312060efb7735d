"""Starting, reporting on and stopping experiments. Each function runs in one transaction."""

from app.data.fields import now
from app.errors import Conflict, InvalidInput, NotFound
from app.experiments.definition import Definition
from app.experiments.report import ExperimentReport, report
from app.serving.scenarios import settings_of
from app.store import experiments, scenarios
from app.store.engine.transaction import Read, Write, dump_json
from app.store.experiments import StoredExperiment
from app.store.feeds.outcomes import observations


def start(transaction: Write, name: str, definition: Definition) -> None:
    stored = scenarios.get_all(transaction)
    fields = {f"arms.{arm}.scenario": each.scenario for arm, each in definition.arms.items()}
    for field, scenario in ({"scenario": definition.scenario} | fields).items():
        try:
            settings_of(scenario, stored)
        except NotFound as error:
            raise InvalidInput(f"{field}: {error}", error.code) from None
    experiments.start(transaction, name, definition)


def report_of(transaction: Read, name: str, stopping: bool = False) -> ExperimentReport:
    return _report(transaction, experiments.get(transaction, name), True, stopping)


def reports(transaction: Read) -> list[ExperimentReport]:
    """Return every experiment's report, newest first, without its days."""
    return [{**_report(transaction, each, False, False), "days": []} for each in experiments.get_all(transaction)]


def stop(transaction: Write, final: ExperimentReport, keep: str | None) -> ExperimentReport:
    """Freeze that report, unless another was frozen first, and give the scenario the settings of the arm to keep."""
    experiment, frozen = experiments.get(transaction, final["name"])
    final, definition = frozen or final, experiment.definition
    if keep is not None and keep not in definition.arms:
        raise InvalidInput(f"keep: must be one of the arms: {', '.join(definition.arms)}")
    if frozen and keep in (None, frozen["kept"]):
        return frozen
    if final["kept"]:
        raise Conflict(f"the experiment has been stopped, and {final['kept']!r} was kept", "experiment_stopped")
    final["kept"] = keep
    experiments.stop(transaction, final)
    if keep and (kept := definition.arms[keep].scenario) != definition.scenario:
        scenarios.put(transaction, definition.scenario, dump_json(settings_of(kept, scenarios.get_all(transaction))))
    return final


def _report(transaction: Read, stored: StoredExperiment, by_day: bool, stopping: bool) -> ExperimentReport:
    experiment, frozen = stored
    return frozen or report(experiment, observations(transaction, experiment), now(), by_day, stopping)
