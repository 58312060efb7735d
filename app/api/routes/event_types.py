from typing import Annotated

from fastapi import Body
from pydantic import Field
from typing_extensions import TypedDict

from app.api.routing import Closed, TheService, new_router
from app.data.event_types import HIDES_PATTERN, Meaning, TypeSetting, resolve
from app.store import event_types

router = new_router("administration")


class EventTypeSetting(Closed):
    meaning: Meaning | None = Field(None, description="By default, what the type's name says.")
    hides: str | None = Field(
        None,
        pattern=HIDES_PATTERN,
        description="How long such an event keeps its item out of its user's lists: `always`, `never`, or days.",
        examples=["30d"],
    )


class EventType(TypedDict):
    type: str
    events: int
    meaning: Meaning
    hides: str


class EventTypes(TypedDict):
    event_types: list[EventType]


@router.get("/admin/event-types")
async def list_event_types(service: TheService) -> EventTypes:
    """Each type that has events or a setting, with the rules in force."""
    return {"event_types": [_shown(*each) for each in await service.read(event_types.summaries)]}


@router.put("/admin/event-types/{type}")
async def set_event_type(service: TheService, type: str, body: Annotated[EventTypeSetting, Body()]) -> EventType:
    """Set what a type means and how long it hides its item. A field left out returns to its default."""
    setting = TypeSetting(body.meaning, body.hides)
    await service.write(event_types.put, type, setting)
    return _shown(type, await service.read(event_types.count, type), setting)


@router.delete("/admin/event-types/{type}", status_code=204)
async def reset_event_type(service: TheService, type: str) -> None:
    """Return a type to the defaults that its name gives. Its events stay."""
    await service.write(event_types.put, type, TypeSetting())


def _shown(name: str, events: int, setting: TypeSetting) -> EventType:
    rules = resolve(name, setting)
    return {"type": name, "events": events, "meaning": rules.meaning, "hides": rules.hides}
