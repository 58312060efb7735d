"""The users who were folded in lately, in bounded memory."""

from collections import OrderedDict
from typing import NamedTuple

from app.ranking.lists import UserContext
from app.ranking.model_set import UserBatch

_BYTES_PER_AUDIENCE, _BYTES_PER_USER, _BYTES_PER_SEEN = 6000, 500, 32  # as measured with the default models
_BYTES_PER_COPIED = 20


class Held(NamedTuple):
    changed: int  # the user's last change before their history was read
    subject: UserContext


class Recent:
    """Users who share an audience share its arrays, so it is audiences that are counted, and dropped."""

    def __init__(self) -> None:
        self._held: dict[int, Held] = {}
        self._members: OrderedDict[UserBatch, set[int]] = OrderedDict()  # the least lately used first
        self._sizes: dict[UserBatch, int] = {}
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._held)

    def get(self, number: int) -> Held | None:
        if held := self._held.get(number):
            self._members.move_to_end(held.subject.audience)
        return held

    def put(self, number: int, held: Held) -> None:
        audience = held.subject.audience
        if former := self._held.get(number):
            members = self._members[former.subject.audience]
            members.remove(number)
            if not members:
                self._drop(former.subject.audience)
        if audience not in self._members:
            self._members[audience], self._sizes[audience] = set(), _size(held.subject)
            self._bytes += self._sizes[audience]
        self._members[audience].add(number)
        self._held[number] = held

    def trim(self, max_bytes: int) -> None:
        while self._bytes > max_bytes:
            self._drop(next(iter(self._members)))

    def _drop(self, audience: UserBatch) -> None:
        for number in self._members.pop(audience):
            del self._held[number]
        self._bytes -= self._sizes.pop(audience)


def _size(subject: UserContext) -> int:
    """Of its whole audience. Histories with items newer than the models are held a second time, without those."""
    history = subject.history
    each = _BYTES_PER_SEEN + (0 if history is subject.audience.data else _BYTES_PER_COPIED)
    return _BYTES_PER_AUDIENCE + _BYTES_PER_USER * history.n_users + each * (len(history.ratings) + len(history.events))
