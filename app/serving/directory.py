"""Every user's number, and when each last changed."""

from array import array
from collections.abc import Iterable

from app.store.changes import UserChange


class Directory:
    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.changed = array("q", [0])
        self._ids: list[str | None] = [None]

    def apply(self, changes: Iterable[UserChange]) -> None:
        for number, user_id, changed in sorted(changes):  # an erased number precedes its id's next one
            if number == len(self._ids):
                self._ids.append(None)
                self.changed.append(0)
            self.changed[number] = changed
            if user_id != (former := self._ids[number]):
                self._ids[number] = user_id
                if former is not None:
                    del self.numbers[former]
                if user_id is not None:
                    self.numbers[user_id] = number
