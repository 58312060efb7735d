"""Turns the scenario that a request names into settings."""

from collections.abc import Mapping
from typing import NamedTuple

import orjson

from app.errors import NotFound
from app.experiments.definition import Experiment
from app.ranking.request import ListRequest
from app.ranking.scenarios import BUILT_IN
from app.serving.list_options import ListOptions, ScenarioSettings, list_request
from app.serving.store_cache import StoreCache
from app.snapshots.folder import Snapshot


def default_base(name: str) -> str:
    return name if name in BUILT_IN else "for_you"


def settings_of(name: str, stored: Mapping[str, str]) -> ScenarioSettings:
    """Return a scenario's settings, which were checked when it was saved. A stored one overrides a built-in one."""
    if name in stored:
        settings: ScenarioSettings = orjson.loads(stored[name])
        return settings
    if name in BUILT_IN:
        return {"base": name}
    raise NotFound(f"there is no scenario {name!r}", "scenario_not_found")


class ScenarioChoice(NamedTuple):
    """The scenario that a request asked for, and the one that answers it. They differ only under an experiment."""

    asked: str
    answering: str
    tracked: bool
    experiment: Experiment | None = None
    arm: int = 0


class Scenarios:
    """The scenarios as one API worker knows them."""

    def __init__(self, store_cache: StoreCache) -> None:
        self._store_cache = store_cache
        self._stored = store_cache.scenarios
        self._decoded: dict[str, ScenarioSettings] = {}

    def choose(self, name: str, user_id: str | None, tracked: bool) -> ScenarioChoice:
        """Apply any experiment on the scenario. A request with no user gets the control."""
        if not (tracked and (experiment := self._store_cache.experiments.get(name))):
            return ScenarioChoice(name, name, tracked)
        arm = experiment.arm_of(user_id) if user_id else 0
        return ScenarioChoice(
            name, experiment.definition.arms[experiment.arm_names[arm]].scenario, True, experiment, arm
        )

    def request(self, name: str, asked: ListOptions, snapshot: Snapshot, viewer: str) -> ListRequest:
        """Combine a scenario with a request's own options. `viewer` is the id of whom or what the list is for."""
        if self._stored is not self._store_cache.scenarios:
            self._stored, self._decoded = self._store_cache.scenarios, {}
        if (settings := self._decoded.get(name)) is None:
            settings = self._decoded[name] = settings_of(name, self._stored)
        if (model := settings.get("model")) and model not in snapshot.model_set.scorers:
            settings = {**settings, "model": None}  # a retrain or a rollback has dropped it: the site must go on
        return list_request(settings, asked, viewer)
