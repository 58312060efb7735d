"""What a column's first cells say about the field that it could hold."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from app.data.fields import iso
from app.files.formats.table import MISSING
from app.files.parsing.names import LATER, Rank, plain
from app.files.parsing.numbers import is_number

_YES = "true yes y t instock available active enabled visible published publish public preorder backorder onbackorder"
_NO = "false no n f outofstock soldout unavailable inactive disabled hidden draft archived private discontinued"
_NO += " deleted removed trash unpublished notavailable expired"
_TRUTH = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_TRUTH |= {"catalogsearch": True, "catalog": True, "search": True, "notvisibleindividually": False}

_ACTION = re.compile(
    r"(?<![a-z])(page)?(view|click|purchase|buy|bought|cart|add|order|checkout|like|dislike|play|watch|read|listen|skip"
    r"|share|fav|favou?rite|bookmark|wishlist|star|return|refund|pv|impression|addtocart)(e?d|s)?(?![a-z])"
)
_SCHEMA_ORG = re.compile(r"^https?://schema\.org/")
_CLOCK = re.compile(r"[0-9]{1,2}:[0-9]{2}")
_DURATION = re.compile(r"[0-9]{1,7}|[0-9]{1,4}\.[0-9]+")  # and not an epoch, nor a spreadsheet's day with its time
_EPOCH = re.compile(r"1[0-9]{9}([0-9]{3}){0,3}(\.[0-9]+)?")
_DATE = re.compile(
    r"([0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/. ]([0-9]{1,2}|[a-z]{3,9})[-/. ]([0-9]{2}){1,2}"
    r"|[a-z]{3,9} [0-9]{1,2}, [0-9]{4}|20[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9])([t, ].*)?",
    re.IGNORECASE,
)
_FINE = re.compile(r"[0-9]:[0-9]|^[0-9]{9}|T[0-9]{6}")
_MIDNIGHT = re.compile(r"[T ]00:00(:00)?(\.0+)?Z?$")
_PROSE_WORDS = 8


def truth(cell: object) -> bool | None:
    """Return what a flag says, or None if it is no flag. A number is true if it is above zero."""
    text = str(cell)
    if text.lower() in MISSING:
        return None
    with suppress(ValueError):
        return float(text) > 0
    return _TRUTH.get(plain(_SCHEMA_ORG.sub("", text)))


@dataclass(frozen=True, eq=False)
class Column:
    at: int
    name: str
    cells: Sequence[str]  # of the first rows

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.lower() not in MISSING]

    @cached_property
    def distinct(self) -> int:
        return len(set(self.filled))

    def mostly(self, test: Callable[[str], object]) -> bool:
        return 2 * sum(bool(test(cell)) for cell in self.filled) > len(self.filled)

    def is_named_id(self) -> bool:
        return plain(self.name).endswith("id") or ".ids." in self.name

    def repeats(self) -> bool:
        return self.distinct < len(self.filled)

    def may_number_rows(self) -> bool:
        """Whether the cells are whole numbers that only rise, or only fall."""
        numbers = [cell.zfill(20) for cell in self.filled if cell.isdecimal()]
        return len(numbers) == len(self.filled) > 1 and sorted(set(numbers)) in (numbers, numbers[::-1])

    def counts_rows(self) -> bool:
        """Whether the cells are whole numbers, each one more than the last."""
        ends = [int(cell[-9:]) for cell in (self.filled[0], self.filled[-1])] if self.may_number_rows() else [0, 0]
        return ends[1] - ends[0] == len(self.filled) - 1 > 0

    def is_prose(self) -> bool:
        return self.mostly(lambda cell: cell.count(" ") >= (2 if cell.endswith((".", "!")) else _PROSE_WORDS))

    def may_be_ids(self) -> bool:
        """Whether the cells are neither prose nor flags."""
        return not self.is_prose() and not self.mostly(lambda cell: cell.lower() in ("true", "false", "yes", "no"))

    def may_be_times(self) -> bool:
        """Whether the cells could be times in some form. `holds_dates` is stricter, for a column of unknown name."""
        return not self.holds_clock() and self.mostly(
            lambda cell: re.search("[0-9]{4}|[0-9][^0-9.,]+[0-9]|[0-9][.][0-9]+[.]", cell)
        )

    def holds_dates(self) -> bool:
        return not self.is_named_id() and self.mostly(lambda cell: _DATE.fullmatch(cell) or _EPOCH.fullmatch(cell))

    def holds_clock(self) -> bool:
        return self.mostly(_CLOCK.match)

    def holds_actions(self) -> bool:
        return self.mostly(lambda cell: len(cell) < 32 and _ACTION.search(cell.lower())) and self.distinct <= 20

    def holds_ratings(self) -> bool:
        return not self.is_named_id() and self.mostly(re.compile(r"-?([0-9]([.,][0-9]+)?|10([.,]0)?)").fullmatch)

    def holds_lists(self) -> bool:
        return self.mostly(lambda cell: cell.startswith("["))

    def holds_order_numbers(self) -> bool:
        return self.mostly(re.compile("#[A-Z]*[0-9]+").fullmatch)

    def holds_flags(self) -> bool:
        """Whether the cells say yes or no. A status in numbers is a code, and only stock is counted."""
        name = plain(self.name)
        numbers = "$^" if name == "status" else "-?[0-9.]+" if "stock" in name else r"-?[01](\.0)?"
        return self.mostly(lambda cell: re.fullmatch(numbers, cell) if is_number(cell) else truth(cell) is not None)

    def is_fine(self) -> bool:
        """Whether the times have a time of day."""
        return any(_FINE.search(cell) and not _MIDNIGHT.search(cell) for cell in self.filled)

    def has_days_of(self, other: "Column") -> bool:
        pairs = [(_day(mine), _day(theirs)) for mine, theirs in zip(self.cells, other.cells, strict=True)]
        return 3 * sum(mine == theirs or not (mine and theirs) for mine, theirs in pairs) >= len(pairs)

    def follows(self, other: "Column") -> bool:
        """Whether rows that agree in the other column agree in this one, empty cells aside."""
        pairs = {pair for pair in zip(other.cells, self.cells, strict=True) if all(pair)}
        return len(pairs) == len(dict(pairs))

    def groups_like(self, other: "Column") -> bool:
        """Whether the two columns are different names for the same things."""
        return len(set(zip(self.cells, other.cells, strict=True))) == len(set(self.cells)) == len(set(other.cells))


def _day(cell: str) -> set[int]:
    """Return the numbers of a time's year, month and day, in whatever order it has them."""
    text = iso(int(cell[:10]) * 1000) if _EPOCH.fullmatch(cell) else re.sub("^([0-9]{4})([0-9]{2})", r"\1-\2-", cell)
    return {int(number) % 100 for number in re.findall("[0-9]{1,4}", text)[:3]}


def merit(field: str, column: Column, rank: Rank, is_key: bool) -> tuple[int, ...]:
    """Return how well a column suits a field, to compare with others. It begins with 0 if the cells speak against it.

    `is_key` says that the field is a catalogue's id, which should not repeat.
    """
    if field == "timestamp":
        is_own = not LATER.search(plain(column.name))
        is_duration = not rank.exact and plain(column.name).endswith("time") and column.mostly(_DURATION.fullmatch)
        return column.may_be_times() and not is_duration, is_own, column.is_fine(), -rank.tier, len(column.filled)
    if field == "clock":
        return column.holds_clock(), -rank.place
    if field == "type":
        return bool(column.filled), (column.distinct > 1) + column.holds_actions()
    if field == "rating":
        return column.mostly(is_number), -rank.tier
    if field in ("user_id", "item_id"):
        return column.may_be_ids() and (any(column.cells) or rank.tier == 0), -rank.tier, column.distinct * is_key
    return bool(column.filled), -rank.place
