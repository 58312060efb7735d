"""The change log, read a page at a time: a row's `changed` is the sequence of the last write to it."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

from app.config import DEFAULT_SCALE, Scale
from app.data.list_attributes import list_attributes
from app.store.engine.transaction import Lookup, Read, SqlRows
from app.store.state import Position

PAGE_ROWS = 5000
READ_TEXT = 2000  # characters of an item's text that serving looks at

Place = tuple[int | None, int | None]
"""`changed`, or None while a table is read by number; then `number`, or None after every row of that change."""
UserChange = tuple[int, int, str | None]  # its place, and its id: None once erased
ItemChange = tuple[int, int, str, bool, bool, str, str, str, str, str]
"""Its place, id, available, deleted, categories, attributes, title, text and embedding. What is absent is empty."""

# One statement gives all three, so each row begins with its kind and is filled out to the same width.
_STATE = """SELECT 0, sequence, scenarios_changed, live_version, false, false, '', '', '', '', timeline,
scale_low, scale_high FROM state"""
_USERS = "SELECT 1, changed, number, user_id, false, false, '', '', '', '', '', 0, 0 FROM users"
_ITEMS = f"""SELECT 2, changed, number, coalesce(item_id, ''), available, deleted,
coalesce(CAST(categories AS TEXT), ''), coalesce(CAST(attributes AS TEXT), ''), coalesce(title, ''),
coalesce(substr(text, 1, {READ_TEXT}), ''),
coalesce(CAST(embedding AS TEXT), (SELECT vector FROM text_embeddings WHERE item_number = number), ''), 0, 0
FROM items"""


class Cursor(NamedTuple):
    """The last rows read. A row that changes again moves to the end of the log, so paging misses nothing.

    A new reader first goes through each table by number, as it lies on disk. The log then takes over from `start`.
    """

    users: Place = (None, 0)
    items: Place = (None, 0)
    start: int | None = None  # the sequence at the first page

    @property
    def amid_a_change(self) -> bool:
        return self.start is not None and (self.users[1] is not None or self.items[1] is not None)


class Changes(NamedTuple):
    position: Position
    scale: Scale
    live_version: str | None
    scenarios_changed: int  # the sequence at which they last did
    users: list[UserChange]
    items: list[ItemChange]
    cursor: Cursor
    last: bool  # this page brings its reader up to `position`


def since(cursor: Cursor) -> Lookup[Changes]:
    """Look up the next page of changed users and items, with the store's state."""
    statement = f"{_STATE} UNION ALL {_page(_USERS, cursor.users)} UNION ALL {_page(_ITEMS, cursor.items)}"
    parameters = [part for part in (*cursor.users, *cursor.items) if part is not None]
    return Lookup(statement, parameters, partial(_read, cursor))


def attribute_page(after: int) -> Lookup[tuple[list[int], list[dict[str, Any]]]]:
    """Look up the next page of item numbers, and each item's attributes."""
    statement = f"""SELECT number, CAST(attributes AS TEXT), CAST(categories AS TEXT) FROM items
        WHERE number > ? ORDER BY number LIMIT {PAGE_ROWS}"""
    return Lookup(
        statement, [after], lambda rows: ([row[0] for row in rows], [list_attributes(*row[1:]) for row in rows])
    )


def all_items(transaction: Read) -> Iterator[list[ItemChange]]:
    """Yield the whole catalogue in pages, in the form that the log gives it."""
    for rows in transaction.batches(f"{_ITEMS} ORDER BY number", PAGE_ROWS):
        yield [row[1:11] for row in rows]


def _page(select: str, place: Place) -> str:
    """The query for the rows after `place`: the rest of its change, or else later changes.

    The two cases are separate because SQLite would scan a whole change to compare (changed, number) as a pair.
    """
    if place[0] is None:
        after = "number > ? ORDER BY number"
    else:
        after = f"changed {'> ?' if place[1] is None else '= ? AND number > ?'} ORDER BY changed, number"
    return f"SELECT * FROM ({select} WHERE {after} LIMIT {PAGE_ROWS}) AS page"


def _read(before: Cursor, rows: SqlRows) -> Changes:
    [(_, sequence, scenarios_changed, live_version, *_, timeline, low, high)] = (row for row in rows if not row[0])
    users, items = [row[1:4] for row in rows if row[0] == 1], [row[1:11] for row in rows if row[0] == 2]
    start = sequence if before.start is None else before.start
    after = Cursor(_after(before.users, users, start), _after(before.items, items, start), start)
    last = not (before.amid_a_change or after.amid_a_change)
    scale = DEFAULT_SCALE if low is None else Scale(low, high)
    return Changes(Position(timeline, sequence), scale, live_version, scenarios_changed, users, items, after, last)


def _after(place: Place, rows: SqlRows, start: int) -> Place:
    """The place after those rows. A union promises no order, so the last row is searched for."""
    full = len(rows) == PAGE_ROWS
    if place[0] is None:
        return (None, max(map(itemgetter(1), rows))) if full else (start, None)
    changed, number, *_ = max(rows, default=place)
    return changed, number if full else None
