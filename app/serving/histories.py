"""Whom to score: a user unchanged since training is a row of the snapshot, and any other is folded in."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from app.data.dataset import UNKNOWN
from app.errors import Unavailable
from app.ranking.ensemble import Audience
from app.ranking.lists import Subject
from app.serving.folding import Visit, audience_of, extended, folded
from app.serving.gathering import Gathering
from app.serving.live import Live
from app.serving.recent import Held, Recent
from app.snapshots.folder import Snapshot
from app.store import interactions

_CACHE_BYTES, _FEWEST_CACHE_BYTES = 56 << 20, 16 << 20  # a large catalogue takes the difference
_BYTES_PER_ITEM = 60
_MOST_TOGETHER = 32


class Subjects:
    def __init__(self, live: Live) -> None:
        self._live, self._mirror = live, live.mirror
        self._recent = Recent()
        self._reading = Gathering(self._read, _MOST_TOGETHER)
        self._visiting = Gathering(_extended, _MOST_TOGETHER)
        live.on_swap.append(lambda: self._recent.trim(0))
        live.mirror.on_erasure.append(lambda _: self._recent.trim(0))  # any group may hold an earlier history

    def at_hand(self, snapshot: Snapshot, number: int) -> Subject | None:
        """The user, if the database need not be asked."""
        changed = self._mirror.directory.changed.item(number)
        if changed <= snapshot.sequence:
            return Subject.of(snapshot.ensemble.trained, number)
        held = self._recent.get(number)
        return held.subject if held and held.changed == changed and snapshot is self._live.snapshot else None

    async def one(self, snapshot: Snapshot, number: int) -> Subject:
        if subject := self.at_hand(snapshot, number):
            return subject
        subject = await self._reading.ask(snapshot, number)
        return Subject.of(snapshot.ensemble.trained, UNKNOWN) if self._mirror.directory.erased[number] else subject

    async def after(self, snapshot: Snapshot, visit: Visit) -> Subject:
        """For one request: nothing is kept."""
        return await self._visiting.ask(snapshot, visit)

    async def many(self, snapshot: Snapshot, numbers: list[int]) -> Audience | None:
        """Those changed users, in ascending order, as one audience; None if the database is down."""
        trained, database = snapshot.ensemble.data, self._live.database

        def read() -> Audience:
            histories = database.look_up(interactions.histories(database.dialect, numbers, trained.n_items))
            return audience_of(snapshot.ensemble, trained.with_users(*histories))

        with suppress(Unavailable):
            if self._mirror.reachable:
                return await asyncio.to_thread(read)
        return None

    async def _read(self, snapshot: Snapshot, asked: list[int]) -> list[Subject]:
        ensemble, directory, numbers = snapshot.ensemble, self._mirror.directory, sorted(set(asked))
        # Noted before the read, so that a write which overtakes the read makes the entry stale.
        changes, histories = directory.changed.take(numbers).tolist(), None
        with suppress(Unavailable):
            if self._mirror.reachable:
                lookup = interactions.histories(self._live.database.dialect, numbers, ensemble.data.n_items)
                histories = await self._mirror.read(lookup)
        if histories is None:
            return [self._last_known(snapshot, number) for number in asked]
        subjects = dict(zip(numbers, folded(ensemble, ensemble.data.with_users(*histories)), strict=True))
        if snapshot is self._live.snapshot and not directory.erased.take(numbers).any():
            for number, changed in zip(numbers, changes, strict=True):
                self._recent.put(number, Held(changed, subjects[number]))
            self._recent.trim(max(_CACHE_BYTES - _BYTES_PER_ITEM * self._mirror.catalogue.size, _FEWEST_CACHE_BYTES))
        return [subjects[number] for number in asked]

    def _last_known(self, snapshot: Snapshot, number: int) -> Subject:
        """What serves while the database is down."""
        ensemble = snapshot.ensemble
        if (held := self._recent.get(number)) and snapshot is self._live.snapshot:
            return held.subject
        return Subject.of(ensemble.trained, number if number < ensemble.data.n_users else UNKNOWN)


async def _extended(snapshot: Snapshot, visits: Sequence[Visit]) -> list[Subject]:
    return extended(snapshot.ensemble, visits)
