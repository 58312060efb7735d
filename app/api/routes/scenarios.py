from collections.abc import Mapping
from typing import Annotated, NotRequired, cast

from fastapi import Body
from pydantic import Field
from typing_extensions import TypedDict

from app.api.routing import TheService, new_router
from app.data.records import closed
from app.ranking.scenarios import BUILT_IN
from app.serving.list_options import ScenarioSettings
from app.serving.replies import Notices
from app.serving.scenarios import default_base, settings_of
from app.store import scenarios
from app.store.engine.transaction import dump_json

router = new_router("administration")

_EXAMPLE = {"n": 12, "where": {"year": {"gte": 2000}}, "boost": [{"category": "Comedy", "factor": 2}], "explore": 0.1}


class Scenario(ScenarioSettings):
    name: str
    built_in: Annotated[bool, Field(description="Whether the name is that of a built-in scenario.")]
    stored: Annotated[bool, Field(description="False for a built-in scenario that has not been overridden.")]
    description: Annotated[str, Field(description="What its base lists.")]
    about_item: Annotated[bool, Field(description="Whether its base answers about an item.")]
    notices: NotRequired[Notices]


@closed
class ScenarioBody(ScenarioSettings, total=False):
    """A scenario's settings. What a reply adds to them is ignored, so that a reply can be edited and sent back."""

    name: str
    built_in: bool
    stored: bool
    description: str
    about_item: bool
    notices: Notices


class ScenarioList(TypedDict):
    scenarios: list[Scenario]


@router.get("/admin/scenarios")
async def list_scenarios(service: TheService) -> ScenarioList:
    """The built-in scenarios, and then the stored ones by name."""
    stored = await service.read(scenarios.get_all)
    return {"scenarios": [_shown(name, stored) for name in dict.fromkeys([*BUILT_IN, *stored])]}


@router.get("/admin/scenarios/{name}")
async def get_scenario(service: TheService, name: str) -> Scenario:
    """One scenario, with the options that it sets."""
    return _shown(name, await service.read(scenarios.get_all))


@router.put("/admin/scenarios/{name}")
async def put_scenario(
    service: TheService, name: str, body: Annotated[ScenarioBody, Body(examples=[_EXAMPLE])]
) -> Scenario:
    """Create or replace a scenario. Under a built-in name, it overrides that scenario."""
    given = {key: value for key, value in body.items() if key in ScenarioSettings.__annotations__}
    settings = cast(ScenarioSettings, {"base": default_base(name), **given})
    notices, text = await service.recommender.check(settings), dump_json(settings)
    await service.write(scenarios.put, name, text)
    shown = _shown(name, {name: text})
    if notices:
        shown["notices"] = notices
    return shown


@router.delete("/admin/scenarios/{name}", status_code=204)
async def delete_scenario(service: TheService, name: str) -> None:
    """Delete a scenario. A built-in one returns to its defaults."""
    await service.write(scenarios.delete, name)


def _shown(name: str, stored: Mapping[str, str]) -> Scenario:
    settings = settings_of(name, stored)
    base = BUILT_IN[settings["base"]]
    about: Scenario = {
        "name": name,
        "built_in": name in BUILT_IN,
        "stored": name in stored,
        "description": base.description,
        "about_item": base.about_item,
    }
    return {**about, **settings}
