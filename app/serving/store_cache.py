"""One API worker's copy of the users and the catalogue, kept in step with the store's change log."""

import asyncio
import logging
import time
from collections.abc import Callable

from app.config import DEFAULT_SCALE
from app.errors import Unavailable
from app.ranking.catalogue import Catalogue
from app.serving.directory import Directory
from app.store.engine.database import Database, Result
from app.store.engine.inline_reader import InlineReader
from app.store.engine.transaction import Lookup
from app.store.feeds import changes

log = logging.getLogger("nextpick.serving")


class StoreCache:
    """What it says changes only on the event loop, so a request sees one consistent state between two awaits."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.directory, self.catalogue = Directory(), Catalogue()
        self.sequence, self.scale = 0, DEFAULT_SCALE
        self.live_version: str | None = None
        self.reachable = True
        self.heard = b""
        """The bell's token when the latest sync began."""
        self.on_erasure: list[Callable[[list[int]], None]] = []
        self.inline_reader = InlineReader.at(database)
        self.changing = asyncio.Lock()
        """Whoever holds this is alone in changing the mirror."""
        self._cursor = changes.Cursor()
        self._synced_from = 0.0

    def close(self) -> None:
        self.inline_reader.close()

    async def read(self, lookup: Lookup[Result]) -> Result:
        """A read that is usually short."""
        if (rows := await self.inline_reader.rows(lookup)) is not None:
            return lookup.answer(rows)
        return await asyncio.to_thread(self.database.look_up, lookup)

    async def sync(self) -> None:
        """Take in every write committed before this call, if the database answers."""
        called = time.monotonic()
        async with self.changing:
            if self._synced_from > called:
                return
            began, (token, _) = time.monotonic(), self.database.change_signal.listen()
            try:
                page = await self.read(changes.since(self._cursor))
                while not self._apply(page):
                    page = await asyncio.to_thread(self.database.look_up, changes.since(self._cursor))
            except Unavailable as error:
                if self.reachable:
                    log.warning("%s; answering from memory", error)
                # Those who queued behind this attempt need not each wait for one of their own.
                self.reachable, self.heard, self._synced_from = False, token, time.monotonic()
                return
            if not self.reachable:
                log.info("the database is back")
            self.reachable, self.heard, self._synced_from = True, token, began

    def _apply(self, page: changes.Changes) -> bool:
        if page.items:
            self.catalogue.apply(page.items)
        if page.users and (erased := self.directory.apply(page.users)):
            for listener in self.on_erasure:
                listener(erased)
        self._cursor = page.cursor
        if page.last:  # a version must not be loaded before all its users and items are here
            self.sequence, self.scale, self.live_version = page.sequence, page.scale, page.live_version
        return page.last
