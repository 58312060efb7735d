from typing import Annotated, Literal, NotRequired

from fastapi import Body, Query
from pydantic import Field
from typing_extensions import TypedDict

from app.api.paging import Search
from app.api.routes.ratings import Accepted
from app.api.routing import Rows, TheService, as_list, new_router
from app.data.fields import Attribute, Id
from app.data.records import Item, ItemFields, closed
from app.errors import InvalidInput
from app.store import items

router = new_router("items")

_EXAMPLE = {"title": "Dune", "text": "A feud on a desert planet.", "categories": ["sci-fi"], "attributes": {"price": 9}}


@closed
class ItemRevision(ItemFields):
    item_id: NotRequired[Annotated[Id, Field(description="If given, the id in the path.")]]


class ItemRecord(TypedDict):
    item_id: str
    title: str | None
    text: str | None
    categories: list[str]
    attributes: dict[str, Attribute]
    available: Annotated[bool, Field(description="An unavailable item is in no list.")]
    embedding: NotRequired[Annotated[list[float], Field(description="If one was posted.")]]


class ItemSearch(Search):
    order: Literal["first_mention", "match"] = Field(
        "first_mention", description="`match` puts first the ids and titles that are `q`, or begin with it."
    )


class ItemRecords(TypedDict):
    items: list[ItemRecord]
    next_cursor: str | None


@router.post("/items")
async def add_items(
    service: TheService, body: Annotated[Item | Rows[Item], Body(examples=[{"item_id": "dune", **_EXAMPLE}])]
) -> Accepted:
    """Create or update one item or many. Only the fields given change, and a deleted item comes back."""
    await service.write(items.upsert, rows := as_list(body))
    return {"accepted": len(rows)}


@router.get("/items")
async def list_items(service: TheService, query: Annotated[ItemSearch, Query()]) -> ItemRecords:
    """The catalogue, a page at a time. `q` searches ids and titles."""
    by_match = query.order == "match"
    find = items.best_matches if by_match else items.page
    rows = await service.read(lambda transaction: find(transaction, query.q, *query.window))
    cursor = query.next_offset(rows) if by_match else query.next_cursor(rows)
    return {"items": [_record(row) for row in rows[: query.limit]], "next_cursor": cursor}


@router.get("/items/{item_id}")
async def get_item(service: TheService, item_id: str) -> ItemRecord:
    """One item; 404 if it is unknown or deleted."""
    return _record(await service.read(items.get, item_id))


@router.put("/items/{item_id}")
async def replace_item(
    service: TheService, item_id: str, body: Annotated[ItemRevision, Body(examples=[_EXAMPLE])]
) -> ItemRecord:
    """Create or replace an item: a field left out goes back to its default."""
    require_same_id("item_id", body.get("item_id"), item_id)
    return _record(await service.write(items.replace, item_id, body))


@router.patch("/items/{item_id}")
async def amend_item(
    service: TheService, item_id: str, body: Annotated[ItemRevision, Body(examples=[{"available": False}])]
) -> ItemRecord:
    """Change only the fields given; 404 if the item was deleted."""
    require_same_id("item_id", body.get("item_id"), item_id)
    return _record(await service.write(items.amend, item_id, body))


@router.delete("/items/{item_id}", status_code=204)
async def delete_item(service: TheService, item_id: str) -> None:
    """Hide an item, whatever ratings arrive, until it is posted again. Its ratings still teach the models."""
    await service.write(items.delete, item_id)


def require_same_id(name: str, in_body: str | None, in_path: str) -> None:
    """Refuse a body whose id differs from the path's. A record that was read may be sent back whole."""
    if in_body not in (None, in_path):
        raise InvalidInput(f"{name}: differs from the id in the path")


def _record(row: items.StoredItem) -> ItemRecord:
    record: ItemRecord = {
        "item_id": row.item_id,
        "title": row.title,
        "text": row.text,
        "categories": row.categories or [],
        "attributes": row.attributes or {},
        "available": row.available,
    }
    if row.embedding:
        record["embedding"] = row.embedding
    return record
