"""The users who were folded in lately, in bounded memory."""

from collections import OrderedDict
from typing import NamedTuple

from app.ranking.ensemble import Audience
from app.ranking.lists import Subject

_BYTES_PER_AUDIENCE, _BYTES_PER_USER, _BYTES_PER_SEEN = 6000, 500, 32  # as measured with the default models


class Held(NamedTuple):
    changed: int  # the user's last change before their history was read
    subject: Subject


class Recent:
    """Users who share an audience share its arrays, so it is audiences that are counted, and dropped."""

    def __init__(self) -> None:
        self._held: dict[int, Held] = {}
        self._members: OrderedDict[Audience, set[int]] = OrderedDict()  # the least lately used first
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
            self._members[audience] = set()
            self._bytes += _size(audience)
        self._members[audience].add(number)
        self._held[number] = held

    def trim(self, most_bytes: int) -> None:
        while self._bytes > most_bytes:
            self._drop(next(iter(self._members)))

    def _drop(self, audience: Audience) -> None:
        for number in self._members.pop(audience):
            del self._held[number]
        self._bytes -= _size(audience)


def _size(audience: Audience) -> int:
    data = audience.data
    return (
        _BYTES_PER_AUDIENCE + _BYTES_PER_USER * data.n_users + _BYTES_PER_SEEN * (len(data.ratings) + len(data.events))
    )
