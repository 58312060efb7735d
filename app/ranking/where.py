"""The `where` filter: its grammar, and one attribute of every item as a column to test."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, StrictBool, with_config
from typing_extensions import TypedDict

from app.data.arrays import Array, Mask
from app.data.fields import Label, Scalar
from app.data.ragged import grown, lasting_zeros

_MAX_ATTRIBUTES = 16
_ABSENT, _NUMBER = 0, 1
_FEW = 8
_ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "lt": operator.lt,
    "lte": operator.le,
    "gt": operator.gt,
    "gte": operator.ge,
}


def _ordered(value: object) -> object:
    if type(value) is bool:
        raise ValueError("must be a number or text")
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
with_config(ConfigDict(extra="forbid"))(Condition)


def _spelt_out(value: object) -> object:
    return value if isinstance(value, dict) else {"eq": value}


Where = Annotated[
    dict[Label, Annotated[Condition, BeforeValidator(_spelt_out, json_schema_input_type=Condition | Scalar)]],
    Field(max_length=_MAX_ATTRIBUTES),
]


class Column:
    """An item's code is _ABSENT, _NUMBER (its value is then in `numbers`), or that of a text or a truth value."""

    def __init__(self, size: int) -> None:
        self.loaded_to: int | None = 0
        """The last item number read from the store; None once all have been."""
        self._codes, self._numbers = lasting_zeros((size,), np.int32), lasting_zeros((size,), np.float64)
        self._known: dict[str | bool, int] = {}

    @property
    def bloated(self) -> bool:
        """Whether most of the texts that it remembers belong to no item any more."""
        return len(self._known) > 2 * len(self._codes) + 1000

    def reserve(self, size: int) -> None:
        self._codes, self._numbers = grown(self._codes, size), grown(self._numbers, size)

    def put(self, items: Sequence[int], values: Sequence[Any]) -> None:
        self.reserve(max(items, default=0) + 1)
        codes, numbers, known = self._codes.data, self._numbers.data, self._known
        for item, value in zip(items, values, strict=True):
            if value is None:
                codes[item] = _ABSENT
            elif _is_number(value):
                codes[item], numbers[item] = _NUMBER, value
            else:
                codes[item] = known.setdefault(value, len(known) + 2)

    def narrow(self, eligible: Mask, condition: Condition) -> None:
        """Clear the items that fail. One without the attribute passes only `ne`, `not_in` and `exists: false`."""
        codes, numbers = self._codes[: len(eligible)], self._numbers[: len(eligible)]
        value: Any
        for test, value in condition.items():
            if test == "exists":
                eligible &= (codes != _ABSENT) == value
            elif test not in _ORDERS:
                equal = self._among(codes, numbers, value if test in ("in", "not_in") else [value])
                eligible &= equal if test in ("eq", "in") else ~equal
            elif _is_number(value):
                eligible &= _ORDERS[test](numbers, value)
                eligible &= codes == _NUMBER
            else:
                passing = [type(text) is str and _ORDERS[test](text, value) for text in self._known]
                eligible &= np.array([False, False, *passing]).take(codes)

    def _among(self, codes: Array, numbers: Array, values: Sequence[Any]) -> Mask:
        found = _one_of(codes, [self._known[each] for each in values if not _is_number(each) and each in self._known])
        if wanted := [float(each) for each in values if _is_number(each)]:
            found |= _one_of(numbers, wanted) & (codes == _NUMBER)
        return found


def _is_number(value: object) -> bool:
    return type(value) is int or type(value) is float


def _one_of(column: Array, values: Sequence[float]) -> Mask:
    if 0 < len(values) <= _FEW:  # `isin` takes tens of microseconds to start
        return reduce(operator.or_, (column == value for value in values))  # type: ignore[no-any-return]
    return np.isin(column, values)
