"""The change log, read a page at a time: a row's `changed` is the sequence of the last write to it."""

from typing import NamedTuple

from app.store import state
from app.store.transaction import Read

PAGE_ROWS = 5000
READ_TEXT = 1000  # characters of an item's text that serving looks at

Place = tuple[int, int]  # `changed`, then `number`
UserChange = tuple[int, int, str | None]  # its place, and its id: None once erased
ItemChange = tuple[int, int, str, bool, bool, str, str, str, str]
"""Its place, id, available, deleted; then categories and attributes as JSON, title and text, each empty if absent."""

_PAGE = f"WHERE (changed, number) > (?, ?) ORDER BY changed, number LIMIT {PAGE_ROWS}"
_USERS = f"SELECT changed, number, user_id FROM users {_PAGE}"
_ITEMS = f"""SELECT changed, number, item_id, available, deleted, coalesce(CAST(categories AS TEXT), ''),
coalesce(CAST(attributes AS TEXT), ''), coalesce(title, ''), coalesce(substr(text, 1, {READ_TEXT}), '')
FROM items {_PAGE}"""


class Cursor(NamedTuple):
    """The last rows read. A row that changes again moves to the end of the log, so paging misses nothing."""

    users: Place = (0, 0)
    items: Place = (0, 0)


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
    users = transaction.sql(_USERS, *cursor.users).fetchall()
    items = transaction.sql(_ITEMS, *cursor.items).fetchall()
    cursor = Cursor(users[-1][:2] if users else cursor.users, items[-1][:2] if items else cursor.items)
    return Changes(state.get(transaction), users, items, cursor)
