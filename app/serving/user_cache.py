"""The users who were folded in lately, in bounded memory."""

from collections import OrderedDict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from app.ranking.model_set import UserBatch
from app.ranking.user_context import UserContext

_BYTES_PER_BATCH, _BYTES_PER_USER, _BYTES_PER_ENTRY = 6000, 500, 32  # as measured with the default models
_BYTES_PER_COPIED_ENTRY = 20


class _CachedBatch(NamedTuple):
    users: list[int]  # all whose histories it holds, also those who have since been folded in again
    current: set[int]  # those who have not
    size: int


class UserCache:
    """The users of a batch share its arrays, so whole batches are counted and evicted, least recently used first."""

    def __init__(self) -> None:
        self._users: dict[int, tuple[int, UserContext]] = {}
        self._batches: OrderedDict[UserBatch, _CachedBatch] = OrderedDict()
        self._bytes = 0

    def get(self, user: int, changed: int | None = None) -> UserContext | None:
        """Return the user if they were read after that change or, with no `changed`, as they were last known."""
        if (found := self._users.get(user)) is None or changed not in (None, found[0]):
            return None
        self._batches.move_to_end(found[1].batch)
        return found[1]

    def put(self, contexts: Mapping[int, UserContext], changes: Iterable[int]) -> None:
        """Add users, each with their last change before their history was read."""
        for (user, context), changed in zip(contexts.items(), changes, strict=True):
            if former := self._users.get(user):
                current = self._batches[former[1].batch].current
                current.remove(user)
                if not current:
                    self._evict(former[1].batch)
            if (cached := self._batches.get(context.batch)) is None:
                cached = self._batches[context.batch] = _CachedBatch([], set(), _batch_bytes(context))
                self._bytes += cached.size
            cached.users.append(user)
            cached.current.add(user)
            self._users[user] = changed, context

    def forget(self, erased: list[int]) -> None:
        """Evict every batch that holds a history of one of those users."""
        gone = set(erased)
        for batch in [batch for batch, cached in self._batches.items() if not gone.isdisjoint(cached.users)]:
            self._evict(batch)

    def trim(self, max_bytes: int) -> None:
        while self._bytes > max_bytes:
            self._evict(next(iter(self._batches)))

    def _evict(self, batch: UserBatch) -> None:
        cached = self._batches.pop(batch)
        for user in cached.current:
            del self._users[user]
        self._bytes -= cached.size


def _batch_bytes(context: UserContext) -> int:
    """Estimate the size of a user's batch. Histories with items newer than the models are held twice."""
    history = context.history
    each = _BYTES_PER_ENTRY + (0 if history is context.batch.data else _BYTES_PER_COPIED_ENTRY)
    return _BYTES_PER_BATCH + _BYTES_PER_USER * history.n_users + each * (len(history.ratings) + 2 * len(history.log))
