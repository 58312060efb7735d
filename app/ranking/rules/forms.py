"""The rules as requests and scenarios state them."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Annotated, Literal, NamedTuple, NotRequired

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, StrictInt, WithJsonSchema
from typing_extensions import TypedDict

from app.data.fields import TIME_SCHEMA, Id, Label, Number, iso, parse_moment
from app.data.records import closed
from app.ranking.where import Where

MovingRule = Literal["boost", "pin", "explore"]

MAX_IDS, MAX_CATEGORIES = 50_000, 256
_MAX_BOOSTS, _MAX_PINS, _MAX_CAPS = 50, 100, 16


def _as_list(value: object) -> object:
    return [value] if type(value) in (str, int) else value


def _as_iso(value: object) -> str:
    try:
        return iso(parse_moment(value))
    except OverflowError:
        raise ValueError("is after the year 9999") from None


Ids = Annotated[list[Id], Field(max_length=MAX_IDS, fail_fast=True), BeforeValidator(_as_list)]
CategoryNames = Annotated[list[Id], Field(max_length=MAX_CATEGORIES, fail_fast=True), BeforeValidator(_as_list)]
_Date = Annotated[str, PlainValidator(_as_iso), WithJsonSchema(TIME_SCHEMA)]
Dated = TypedDict("Dated", {"from": _Date | None, "until": _Date | None}, total=False)


@closed
class Boost(Dated):
    """Divides the rank of the items that match all of `item_ids`, `category` and `where` by `factor`."""

    item_ids: NotRequired[Ids]
    category: NotRequired[CategoryNames]
    where: NotRequired[Where]
    factor: Annotated[Number, Field(gt=0, description="Above 1 lifts, below 1 sinks: 2 takes number 20 to about 10.")]


@closed
class Pin(Dated):
    """Puts an item at a place, if it is eligible."""

    item_id: Id
    position: Annotated[StrictInt, Field(ge=1, le=2**31, description="Counted from 1.")]


def period(rule: Dated) -> tuple[float, float]:
    """Return the first moment at which the rule is in force, and the first at which it no longer is."""
    start, end = rule.get("from"), rule.get("until")
    return parse_moment(start) if start else -math.inf, parse_moment(end) if end else math.inf


def _check_dates(rule: Dated) -> Dated:
    start, end = period(rule)
    if start >= end:
        raise ValueError("`from` must be before `until`")
    return rule


def _check_target(boost: Boost) -> Boost:
    if not boost.keys() & {"item_ids", "category", "where"}:
        raise ValueError("needs `item_ids`, `category` or `where`")
    return boost


def _check_clashes(pins: list[Pin]) -> list[Pin]:
    for (first, one), (second, other) in combinations(enumerate(pins, 1), 2):
        for field in ("position", "item_id"):
            if one.get(field) == other.get(field):
                starts, ends = zip(period(one), period(other), strict=True)
                if max(starts) < min(ends):
                    raise ValueError(f"entries {first} and {second} have the same {field} at the same time")
    return pins


Boosts = Annotated[
    list[Annotated[Boost, AfterValidator(_check_dates), AfterValidator(_check_target)]],
    Field(max_length=_MAX_BOOSTS, fail_fast=True),
]
Pins = Annotated[
    list[Annotated[Pin, AfterValidator(_check_dates)]],
    Field(max_length=_MAX_PINS, fail_fast=True),
    AfterValidator(_check_clashes),
]
Caps = Annotated[
    dict[Label, Annotated[StrictInt, Field(ge=1, le=2**31)]],
    Field(max_length=_MAX_CAPS, description="For each attribute, the most items that may share one of its values."),
]
Explore = Annotated[Number, Field(ge=0, le=1, description="The share of places for items that few users have met.")]


class Rules(NamedTuple):
    boost: Sequence[Boost]
    pin: Sequence[Pin]
    cap: Mapping[str, int]
    explore: float
    viewer: str  # whom or what the list is for; with the day, it decides what `explore` draws
