from typing import Annotated, NotRequired, Self

from fastapi import Body, Query
from pydantic import model_validator
from typing_extensions import TypedDict

from app.api.paging import HistoryPage
from app.api.routes.ratings import WriteCounts
from app.api.routing import Closed, Rows, TheService, as_list, new_router
from app.data.fields import Label, iso_or_none
from app.data.records import Event
from app.store import events

router = new_router("events")

_EXAMPLE = {"user_id": "ann", "item_id": "dune", "type": "purchase"}


class UserEvent(TypedDict):
    item_id: str
    type: str
    timestamp: str | None
    weight: float
    event_id: str | None
    order_id: str | None
    value: float | None
    list_id: str | None
    title: NotRequired[str]


class UserEvents(TypedDict):
    events: list[UserEvent]
    next_cursor: str | None


class EventTests(Closed):
    item_id: Label | None = None
    type: Label | None = None
    event_id: Label | None = None
    order_id: Label | None = None

    @model_validator(mode="after")
    def _has_a_test(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError("give at least one of item_id, type, event_id and order_id")
        return self


class Deleted(TypedDict):
    deleted: int


@router.post("/events")
async def add_events(
    service: TheService, body: Annotated[Event | Rows[Event], Body(examples=[_EXAMPLE])]
) -> WriteCounts:
    """Store one view, play or purchase, or many: all of them or none.

    A retry is dropped: an event that agrees with a stored one in user, item and type, and then in `event_id` or,
    where neither has one, in `timestamp`, `order_id` and `weight`.
    """
    rows = as_list(body)
    return {"accepted": len(rows), "stored": await service.events.write(rows)}


@router.get("/users/{user_id}/events")
async def list_events(service: TheService, user_id: str, query: Annotated[HistoryPage, Query()]) -> UserEvents:
    """A user's events, by default in order of arrival, a page at a time. An unknown user has none."""
    rows = await service.read(events.page, user_id, *query.window, query.order == "newest")
    return {"events": [_shown(row) for row in rows[: query.limit]], "next_cursor": query.next_cursor(rows)}


@router.delete("/users/{user_id}/events")
async def delete_events(service: TheService, user_id: str, query: Annotated[EventTests, Query()]) -> Deleted:
    """Delete the user's events that match every test given."""
    return {"deleted": await service.write(events.delete, user_id, query.model_dump(exclude_none=True))}


def _shown(row: events.StoredEvent) -> UserEvent:
    view = UserEvent(
        item_id=row.item_id,
        type=row.type,
        timestamp=iso_or_none(row.timestamp),
        weight=row.weight,
        event_id=row.event_id,
        order_id=row.order_id,
        value=row.value,
        list_id=row.list_id,
    )
    if row.title is not None:
        view["title"] = row.title
    return view
