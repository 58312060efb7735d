"""The records that users send. They validate as plain dicts, which is several times faster than as models."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, NotRequired, Self

from pydantic import ConfigDict, Field, StrictBool, with_config
from typing_extensions import TypedDict

from app.data.fields import Attribute, Id, Label, ListId, Money, Number, Text, Time, Weight

closed = with_config(ConfigDict(extra="forbid"))

Attributes = Annotated[dict[Label, Attribute], Field(max_length=256)]
Embedding = Annotated[
    list[Number], Field(min_length=1, max_length=4096, fail_fast=True, description="A vector for the item's meaning.")
]
Categories = Annotated[list[Label], Field(max_length=256, fail_fast=True)]


@closed
class Rating(TypedDict):
    user_id: Id
    item_id: Id
    rating: Number
    timestamp: NotRequired[Time | None]
    weight: NotRequired[Weight | None]


@closed
class Event(TypedDict):
    user_id: Id
    item_id: Id
    type: Label
    timestamp: NotRequired[Time | None]
    weight: NotRequired[Weight | None]
    event_id: NotRequired[Id | None]
    order_id: NotRequired[Id | None]
    value: NotRequired[Money | None]
    list_id: NotRequired[ListId]


@closed
class ItemFields(TypedDict, total=False):
    title: Text | None
    text: Text | None
    categories: Categories
    attributes: Attributes
    available: StrictBool
    embedding: Embedding | None


@closed
class Item(ItemFields):
    item_id: Id


@closed
class UserFields(TypedDict, total=False):
    attributes: Attributes
    ignored: Annotated[StrictBool, Field(description="Nobody learns from this user. It changes only when given.")]


@closed
class User(UserFields):
    user_id: Id


class UndoCounts(TypedDict):
    """What undoing an import does."""

    deleted: Annotated[int, Field(description="The import's ratings or events that are deleted.")]
    restored: Annotated[int, Field(description="Ratings, events or descriptions that come back as they were.")]
    users: Annotated[int, Field(description="Users who are removed, since only the import named them.")]
    items: Annotated[int, Field(description="Items that are removed, since only the import named them.")]


class RatingColumns(NamedTuple):
    """Valid ratings, column by column. A weight of None leaves the stored one as it is."""

    user_ids: Sequence[str]
    item_ids: Sequence[str]
    ratings: Sequence[float]
    timestamps: Sequence[int | None]
    weights: Sequence[float | None]
    bulk: Sequence[bool | None] = ()  # True in the rows of an undated bulk load; empty if there are none

    @classmethod
    def of(cls, rows: Sequence[Rating], undated: int | None = None) -> Self:
        """Turn rows into columns. `undated` is the time of a row that gives none."""
        return cls(
            [row["user_id"] for row in rows],
            [row["item_id"] for row in rows],
            [row["rating"] for row in rows],
            [undated if (given := row.get("timestamp")) is None else given for row in rows],
            [row.get("weight") for row in rows],
        )


# An event with neither time nor id gets a mark in place of a stated time: a number that lies beyond any time.
FIRST_MARK = MARKS = 1 << 60


class EventColumns(NamedTuple):
    """Valid events, column by column. A column with a default may be empty if no row has a value."""

    user_ids: Sequence[str]
    item_ids: Sequence[str]
    types: Sequence[str]
    timestamps: Sequence[int | None]
    weights: Sequence[float]
    event_ids: Sequence[str | None]
    stated: Sequence[int | None]  # the time that the sender gave, or else a mark
    order_ids: Sequence[str | None] = ()
    values: Sequence[float | None] = ()
    bulk: Sequence[bool | None] = ()
    list_ids: Sequence[str | None] = ()
