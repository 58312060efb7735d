"""The grammar of `where`: tests on the attributes of items."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field, StrictBool, ValidatorFunctionWrapHandler, WrapValidator
from typing_extensions import TypedDict

from app.data.fields import DAY, Label, Scalar
from app.data.records import closed

_MAX_ATTRIBUTES = 16
_RELATIVE = re.compile(r"now(?:([+-][0-9]{1,9})([smhdw]))?")
_MILLISECONDS = {"s": 1000, "m": 60_000, "h": 3_600_000, "d": DAY, "w": 7 * DAY}


def offset_from_now(bound: object) -> int | None:
    """Return the milliseconds from the present to a bound such as `now-3d`, or None if it is of another kind."""
    if type(bound) is not str or not (found := _RELATIVE.fullmatch(bound)):
        return None
    return int(found[1]) * _MILLISECONDS[found[2]] if found[1] else 0


def _ordered(value: object) -> object:
    if type(value) is bool:
        raise ValueError("must be a number or text")
    if type(value) is str and value.startswith(("now-", "now+", "now ")) and offset_from_now(value) is None:
        raise ValueError("a relative time is written as now-3d or now+12h, in s, m, h, d or w")
    return value


_Bound = Annotated[Scalar, BeforeValidator(_ordered)]
_Values = Annotated[list[Scalar], Field(max_length=10_000, fail_fast=True)]
Condition = TypedDict(
    "Condition",
    {
        "eq": Scalar,
        "ne": Scalar,
        "in": _Values,
        "not_in": _Values,
        "lt": _Bound,
        "lte": _Bound,
        "gt": _Bound,
        "gte": _Bound,
        "exists": StrictBool,
    },
    total=False,
)
closed(Condition)


def _test_or_value(given: object, validate: ValidatorFunctionWrapHandler) -> object:
    """Check a bare value as `eq` would, and leave it bare."""
    return validate(given) if isinstance(given, dict) else validate({"eq": given})["eq"]


def conditions(where: "Where | None") -> list[tuple[str, Condition]]:
    """Return each attribute's name and tests, with a bare value spelt out as `eq`."""
    return [(name, each if isinstance(each, dict) else {"eq": each}) for name, each in (where or {}).items()]


Where = Annotated[
    dict[Label, Annotated[Condition, WrapValidator(_test_or_value, json_schema_input_type=Condition | Scalar)]],
    Field(max_length=_MAX_ATTRIBUTES),
]
