"""Finding items and users by the text of their ids and titles, alike on both databases."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, case, func, literal, or_, true

from app.store.engine.transaction import Read

Columns = Sequence[ColumnElement[str]]

_LAST_CASED = 0x1E943  # no later character has a second case


def mentioning(transaction: Read, text: str, columns: Columns, at_start: bool = False) -> ColumnElement[bool]:
    """Return the condition that one of the columns holds that text, in any case.

    SQLite, and PostgreSQL under the C locale, know the cases of ASCII letters only, so each letter's are spelt out.
    """
    if not text:
        return true()
    letters = [_cases().get(letter.casefold(), letter) for letter in text]
    return or_(*(transaction.dialect.holds(column, letters, at_start) for column in columns))


def best_first(transaction: Read, text: str, columns: Columns) -> list[ColumnElement[Any]]:
    """Return the ordering of the rows that mention the text. The id must be the first of the columns.

    That very id leads, and then: whole matches, first words, prefixes, later words, the rest. Ties go to the shorter.
    """
    if not text:
        return []
    whole = (mentioning(transaction, text, [each], True) & (func.length(each) == len(text)) for each in columns)
    tiers = [
        columns[0] == text,
        or_(*whole),
        or_(*(mentioning(transaction, text + mark, columns, at_start=True) for mark in " ,:")),
        mentioning(transaction, text, columns, at_start=True),
        mentioning(transaction, f" {text}", columns),
    ]
    tier = case(*((test, place) for place, test in enumerate(tiers)), else_=len(tiers))
    return [tier, func.length(func.coalesce(*reversed(columns), ""))]


def cursor_value(cursor: int) -> ColumnElement[int]:
    """Return a cursor as a parameter. It comes from outside, and may not fit a column's type."""
    return literal(cursor, BigInteger)


@cache
def _cases() -> dict[str, str]:
    """Return the cases of each letter that has several, by its case-folded form."""
    cases: dict[str, str] = defaultdict(str)
    for letter in map(chr, range(_LAST_CASED + 1)):
        if letter.lower() != letter.upper():
            cases[letter.casefold()] += letter
    return {folded: letters for folded, letters in cases.items() if len(letters) > 1}
