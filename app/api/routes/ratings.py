from typing import Annotated, NotRequired

from fastapi import Body, Query
from pydantic import Field
from typing_extensions import TypedDict

from app.api.paging import HistoryPage
from app.api.routing import Rows, TheService, as_list, new_router
from app.data.fields import iso_or_none
from app.data.records import Rating
from app.store import ratings

router = new_router("ratings")


class Accepted(TypedDict):
    accepted: int


class WriteCounts(Accepted):
    stored: Annotated[int, Field(description="Leaves out retries, and ratings older than the one held.")]


class UserRating(TypedDict):
    item_id: str
    rating: float
    timestamp: str | None
    weight: float
    title: NotRequired[str]


class UserRatings(TypedDict):
    ratings: list[UserRating]
    next_cursor: str | None


@router.post("/ratings")
async def add_ratings(service: TheService, body: Annotated[Rating | Rows[Rating], Body()]) -> WriteCounts:
    """Store one rating or many: all of them or none. For each user and item the newest timestamp wins."""
    rows = as_list(body)
    return {"accepted": len(rows), "stored": await service.ratings.write(rows)}


@router.get("/users/{user_id}/ratings")
async def list_ratings(service: TheService, user_id: str, query: Annotated[HistoryPage, Query()]) -> UserRatings:
    """A user's ratings, a page at a time. An unknown user has none."""
    rows = await service.read(ratings.page, user_id, *query.window, query.order == "newest")
    return {"ratings": list(map(_shown, rows[: query.limit])), "next_cursor": query.next_cursor(rows)}


@router.delete("/users/{user_id}/ratings/{item_id}", status_code=204)
async def delete_rating(service: TheService, user_id: str, item_id: str) -> None:
    """Remove a rating, if there is one."""
    await service.write(ratings.delete, user_id, item_id)


def _shown(row: ratings.StoredRating) -> UserRating:
    view = UserRating(item_id=row.item_id, rating=row.rating, timestamp=iso_or_none(row.timestamp), weight=row.weight)
    if row.title is not None:
        view["title"] = row.title
    return view
