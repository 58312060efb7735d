"""The change log, read a page at a time: a row's `changed` is the sequence of the last write to it."""

from typing import Any, NamedTuple

from app.store import state
from app.store.transaction import Read

PAGE_ROWS = 5000
READ_TEXT = 1000  # characters of an item's text that serving looks at

Place = tuple[int, int | None]  # `changed`, then `number`: None stands after every row of that change
UserChange = tuple[int, int, str | None]  # its place, and its id: None once erased
ItemChange = tuple[int, int, str, bool, bool, str, str, str, str]
"""Its place, id, available, deleted; then categories and attributes as JSON, title and text, each empty if absent."""

_USERS = "SELECT changed, number, user_id FROM users"
_ITEMS = f"""SELECT changed, number, item_id, available, deleted, coalesce(CAST(categories AS TEXT), ''),
coalesce(CAST(attributes AS TEXT), ''), coalesce(title, ''), coalesce(substr(text, 1, {READ_TEXT}), '')
FROM items"""


class Cursor(NamedTuple):
    """The last rows read. A row that changes again moves to the end of the log, so paging misses nothing."""

    users: Place = (0, None)
    items: Place = (0, None)


class Changes(NamedTuple):
    state: state.State
    users: list[UserChange]
    items: list[ItemChange]
    cursor: Cursor

    @property
    def last(self) -> bool:
        """Whether this page brings its reader up to `state`."""
        return len(self.users) < PAGE_ROWS and len(self.items) < PAGE_ROWS


def since(transaction: Read, cursor: Cursor) -> Changes:
    users, after_users = _page(transaction, _USERS, cursor.users)
    items, after_items = _page(transaction, _ITEMS, cursor.items)
    return Changes(state.get(transaction), users, items, Cursor(after_users, after_items))


def _page(transaction: Read, select: str, place: Place) -> tuple[list[Any], Place]:
    """Two statements, since SQLite would scan a whole change to compare (changed, number) as a pair."""
    (changed, number), rows = place, []
    if number is not None:
        rest = f"{select} WHERE changed = ? AND number > ? ORDER BY number LIMIT ?"
        rows = transaction.sql(rest, changed, number, PAGE_ROWS).fetchall()
    later = f"{select} WHERE changed > ? ORDER BY changed, number LIMIT ?"
    rows += transaction.sql(later, changed, PAGE_ROWS - len(rows)).fetchall()
    return rows, rows[-1][:2] if len(rows) == PAGE_ROWS else (rows[-1][0] if rows else changed, None)
