"""Turns the scenario that a request names into settings."""

from app.errors import NotFound
from app.ranking.request import ListRequest
from app.ranking.scenarios import BUILT_IN


def resolve(request: ListRequest) -> ListRequest:
    if request.scenario not in BUILT_IN:
        raise NotFound(f"there is no scenario {request.scenario!r}", "scenario_not_found")
    return request
