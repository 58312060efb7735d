from typing import Annotated, Literal, NotRequired

from fastapi import Body, Query
from pydantic import Field
from typing_extensions import TypedDict

from app.api.paging import Search
from app.api.routes.items import require_same_id
from app.api.routes.ratings import Accepted
from app.api.routing import Rows, TheService, as_list, new_router
from app.data.fields import Attribute, Id
from app.data.records import User, UserFields, closed
from app.store import users

router = new_router("users")

_EXAMPLE = {"attributes": {"age": 34, "country": "NZ"}}


@closed
class UserRevision(UserFields):
    user_id: NotRequired[Annotated[Id, Field(description="If given, the id in the path.")]]


@closed
class Merge(TypedDict):
    from_user_id: Annotated[Id, Field(description="The visitor, who is erased.", examples=["visitor-81f3"])]


class UserRecord(TypedDict):
    user_id: str
    attributes: dict[str, Attribute]
    ignored: bool
    ratings: NotRequired[Annotated[int, Field(description="How many the user has, with `order=activity`.")]]
    events: NotRequired[Annotated[int, Field(description="How many the user has, with `order=activity`.")]]


class UserSearch(Search):
    order: Literal["first_mention", "activity", "match"] = Field(
        "first_mention",
        description="`activity` puts first those with the most ratings and events; `match`, ids that begin with `q`.",
    )


class UserRecords(TypedDict):
    users: list[UserRecord]
    next_cursor: str | None


@router.post("/users")
async def add_users(
    service: TheService, body: Annotated[User | Rows[User], Body(examples=[{"user_id": "ann", **_EXAMPLE}])]
) -> Accepted:
    """Create or update one user or many. Only the fields given change."""
    await service.write(users.upsert, rows := as_list(body))
    return {"accepted": len(rows)}


@router.get("/users")
async def list_users(service: TheService, query: Annotated[UserSearch, Query()]) -> UserRecords:
    """The users, a page at a time. `q` searches ids."""
    if query.order == "activity":
        busiest = await service.read(users.busiest, query.q, *query.window)
        counted: list[UserRecord] = [
            {**_record(each.user), "ratings": each.ratings, "events": each.events} for each in busiest[: query.limit]
        ]
        return {"users": counted, "next_cursor": query.next_offset(busiest)}
    by_match = query.order == "match"
    find = users.best_matches if by_match else users.page
    rows = await service.read(lambda transaction: find(transaction, query.q, *query.window))
    cursor = query.next_offset(rows) if by_match else query.next_cursor(rows)
    return {"users": [_record(row) for row in rows[: query.limit]], "next_cursor": cursor}


@router.get("/users/{user_id}")
async def get_user(service: TheService, user_id: str) -> UserRecord:
    """One user; 404 if unknown or erased."""
    return _record(await service.read(users.get, user_id))


@router.put("/users/{user_id}")
async def replace_user(
    service: TheService, user_id: str, body: Annotated[UserRevision, Body(examples=[_EXAMPLE])]
) -> UserRecord:
    """Create a user or replace their attributes. Ratings and events stay.

    A body with `ignored` and no `attributes` leaves the attributes as they are.
    """
    require_same_id("user_id", body.get("user_id"), user_id)
    return _record(await service.write(users.replace, user_id, body))


@router.delete("/users/{user_id}", status_code=204)
async def erase_user(service: TheService, user_id: str) -> None:
    """Erase the user's id, attributes, ratings and events. If the id comes back, it starts from nothing."""
    await service.write(users.erase, user_id)


@router.post("/users/{user_id}/merge")
async def merge_users(service: TheService, user_id: str, body: Annotated[Merge, Body()]) -> UserRecord:
    """A visitor signs in: their history joins this user's, the newer rating of each item stays, and they are erased."""
    return _record(await service.write(users.merge, user_id, body["from_user_id"]))


def _record(row: users.StoredUser) -> UserRecord:
    return {"user_id": row.user_id, "attributes": row.attributes or {}, "ignored": row.ignored}
