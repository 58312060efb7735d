"""One attribute of every item, in arrays that a `where` can test at once."""

import math
import operator
from array import array
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np

from app.data.arrays import Array, Mask
from app.data.fields import MILLISECONDS_FROM, AttributeValue, ScalarValue, now, parse_moment
from app.data.ragged import Ragged, grown, lasting_zeros
from app.kernels.ranking.terms import holding
from app.ranking.where import Condition, offset_from_now

Key = str | bool | tuple[float]
"""A value in a form that can be hashed. A number is wrapped, or else 1 would equal True."""

_ABSENT, _NUMBER, _LIST, _FIRST_CODE = range(4)
_FEW = 8
_MAX_EXACT = 2**53  # a float holds every whole number up to this
_ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "lt": operator.lt,
    "lte": operator.le,
    "gt": operator.gt,
    "gte": operator.ge,
}


class AttributeColumn:
    """An item's code is _ABSENT, _NUMBER (see `_numbers`), _LIST (see `_members`), or that of a text or a truth value.

    The members of lists all have codes, numbers too. One thread changes it. Others may call `keys` and `holders`.
    """

    def __init__(self, size: int) -> None:
        self.loaded_to: int | None = 0
        """The last item number read from the store; None once all have been."""
        self.filled = 0
        """How many items have the attribute."""
        self.has_had_numbers = self.has_had_text = False
        self._codes, self._numbers = lasting_zeros((size,), np.int32), lasting_zeros((size,), np.float64)
        self._members = Ragged(np.uint32)
        self._members.reserve(size)
        self._long_integers: dict[int, int] = {}  # by item, so that replies give them unrounded
        self._known: dict[Key, int] = {}
        self._values: list[Any] = [None] * _FIRST_CODE  # by code
        self._moments: Array = np.empty(0)  # by code, as far as a test has needed them

    @property
    def bloated(self) -> bool:
        """Whether most of the values that it remembers belong to no item any more."""
        return len(self._known) > 2 * (len(self._codes) + len(self._members.arrays[1])) + 1000

    def reserve(self, size: int) -> None:
        self._members.reserve(size)
        self._numbers = grown(self._numbers, size)
        self._codes = grown(self._codes, size)

    def put(self, items: Sequence[int], values: Sequence[Any]) -> None:
        """Replace the values of distinct items. None stands for no value."""
        self.reserve(max(items, default=0) + 1)
        codes, numbers, lists = self._codes.data, self._numbers.data, {}
        for item, value in zip(items, values, strict=True):
            if value is None and codes[item] == _ABSENT:
                continue  # a write would make the page take memory
            self.filled += (value is not None) - (codes[item] != _ABSENT)
            if codes[item] == _LIST:
                lists[item] = b""
            if value is None:
                codes[item] = _ABSENT
            elif _is_number(value):
                codes[item], numbers[item], self.has_had_numbers = _NUMBER, value, True
                if abs(value) >= _MAX_EXACT:
                    self._long_integers[item] = value
            elif type(value) is list:
                codes[item], lists[item] = _LIST, array("I", map(self._code, value)).tobytes()
            else:
                codes[item] = self._code(value)
        if lists:
            self._members.put(np.array(list(lists)), list(lists.values()))

    def _code(self, value: ScalarValue) -> int:
        if (code := self._known.get(key := _key(value))) is None:
            self.has_had_numbers |= _is_number(value)
            self.has_had_text |= type(value) is str
            self._values.append(value)
            code = self._known[key] = len(self._values) - 1
        return code

    def value(self, item: int) -> AttributeValue | None:
        code = self._codes.item(item)
        if code == _NUMBER:
            number: float = self._numbers.item(item)
            if abs(number) >= _MAX_EXACT:
                return self._long_integers.get(item, number)
            return int(number) if number.is_integer() else number
        if code == _LIST:
            return self._list(item)
        value: ScalarValue | None = self._values[code]
        return value

    def keys(self, item: int) -> Collection[Key]:
        """Return the item's distinct values: none, one, or the members of its list."""
        code = self._codes.item(item)
        if code == _NUMBER:
            return ((self._numbers.item(item),),)
        if code == _LIST:
            return set(map(_key, self._list(item)))
        return () if code == _ABSENT else (self._values[code],)

    def _list(self, item: int) -> list[ScalarValue]:
        spans, cells = self._members.arrays
        return [self._values[member] for member in cells[spans[item, 0] : spans[item, 1]].tolist()]

    def holders(self, keys: Collection[Key], size: int) -> Mask:
        """Mark those of the first `size` items that have any of these values."""
        codes = sorted(self._known[key] for key in keys if key in self._known)
        found = _one_of(self._codes[:size], codes)
        if numbers := [float(key[0]) for key in keys if isinstance(key, tuple)]:
            found |= _one_of(self._numbers[:size], numbers) & (self._codes[:size] == _NUMBER)
        return self._or_in_lists(found, codes)

    def mismatch(self, condition: Condition) -> str | None:
        """Name the kind of value that a test compares with, if no item has one of that kind."""
        for test, value in condition.items():
            if type(value) is str and not self.has_had_text and (test not in _ORDERS or offset_from_now(value) is None):
                return "text"
            if _is_number(value) and not self.has_had_numbers:
                return "a number"
        return None

    def narrow(self, eligible: Mask, condition: Condition) -> None:
        """Clear the items that fail. One without the attribute passes only `ne`, `not_in` and `exists: false`."""
        size = len(eligible)
        value: Any
        for test, value in condition.items():
            if test == "exists":
                eligible &= (self._codes[:size] != _ABSENT) == value
            elif test in _ORDERS:
                eligible &= self._compared(_ORDERS[test], value, size)
            else:
                equal = self.holders(list(map(_key, value if test in ("in", "not_in") else [value])), size)
                eligible &= equal if test in ("eq", "in") else ~equal

    def _compared(self, compare: Callable[[Any, Any], Any], bound: str | float, size: int) -> Mask:
        """Mark the items with a value that compares so: a time with a time, a number with a number, text with text."""
        codes, numbers = self._codes[:size], self._numbers[:size]
        if (offset := offset_from_now(bound)) is not None:
            moment = now() + offset
            passing = compare(self._all_moments(), moment)
            milliseconds = np.where(numbers >= MILLISECONDS_FROM, numbers, numbers * 1000)
            found = passing.take(codes) | (compare(milliseconds, moment) & (codes == _NUMBER))
        elif isinstance(bound, str):
            passing = np.array([type(each) is str and compare(each, bound) for each in self._values])
            found = passing.take(codes)
        else:
            members = self._values if self._members.filled else ()
            passing = np.array([_is_number(each) and compare(each, bound) for each in members], bool)
            found = compare(numbers, bound) & (codes == _NUMBER)
        return self._or_in_lists(found, passing.nonzero()[0])

    def _or_in_lists(self, found: Mask, codes: Sequence[int] | Array) -> Mask:
        """Also mark the items whose list holds any of the ascending `codes`."""
        if self._members.filled:
            found |= holding(self._members.arrays, np.array(codes, np.uint32), len(found))
        return found

    def _all_moments(self) -> Array:
        """Return each code's value in epoch milliseconds, or NaN if it is not a time."""
        if unread := self._values[len(self._moments) :]:
            self._moments = np.append(self._moments, list(map(_moment, unread)))
        return self._moments


def _is_number(value: object) -> bool:
    return type(value) is int or type(value) is float


def _key(value: ScalarValue) -> Key:
    return value if isinstance(value, str | bool) else (value,)


def _moment(value: object) -> float:
    with suppress(ValueError):
        return parse_moment(value)
    return math.nan


def _one_of(column: Array, values: Sequence[float]) -> Mask:
    if 0 < len(values) <= _FEW:  # `isin` takes tens of microseconds to start
        return reduce(operator.or_, (column == value for value in values))  # type: ignore[no-any-return]
    return np.isin(column, values)
