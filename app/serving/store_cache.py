"""One API worker's copy of the users and the catalogue, kept in step with the store's change log."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from app.config import DEFAULT_SCALE
from app.errors import Unavailable
from app.experiments.definition import Experiment
from app.ranking.catalogue import Catalogue
from app.serving.directory import Directory
from app.store import experiments, scenarios, state
from app.store.engine.database import Database, Result
from app.store.engine.inline_reader import InlineReader
from app.store.engine.sqlite import SQLite
from app.store.engine.transaction import Lookup
from app.store.feeds import changes

_MAX_WAIT_SECONDS = 0.8  # for a database server, before a request is answered from memory

log = logging.getLogger("nextpick.serving")


class StoreCache:
    """Its content changes only on the event loop, so a request sees one consistent state between two awaits."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.directory, self.catalogue = Directory(), Catalogue()
        self.sequence, self.scale = 0, DEFAULT_SCALE
        self.live_version: str | None = None
        self.scenarios: dict[str, str] = {}
        """The settings of each stored scenario, as JSON."""
        self.experiments: dict[str, Experiment] = {}
        """The running ones, by the scenario that each splits."""
        self.reachable = True
        """Whether the database answered when it was last asked."""
        self.diverged = False
        """Whether the store has lost changes that are held here. This cache then reads nothing more."""
        self.synced_token = b""
        """The change signal's data token when the latest sync began."""
        self.on_users_changed: list[Callable[[list[changes.UserChange]], None]] = []
        self.on_erasure: list[Callable[[list[int]], None]] = []
        self.changing = asyncio.Lock()
        """Held by whoever changes the cache."""
        self._inline_reader = InlineReader(database.dialect) if isinstance(database.dialect, SQLite) else None
        self._readers = ThreadPoolExecutor(4, "lookup")  # its own, since a locked table can hold them all
        self._max_wait: float | None = None
        self._overdue_page: Future[changes.Changes] | None = None
        self._cursor = changes.Cursor()
        self._position: state.Position | None = None  # of the store, when the latest page was read
        self._synced_from = 0.0
        self._scenarios_changed = 0

    def limit_waits(self) -> None:
        """From now on, treat a database server that is slow to answer as one that is down."""
        self._max_wait = None if self._inline_reader else _MAX_WAIT_SECONDS

    def close(self) -> None:
        self.reachable = False
        if self._inline_reader:
            self._inline_reader.close()
            self._inline_reader = None

    async def read(self, lookup: Lookup[Result], seconds_more: float = 0) -> Result:
        """Run a short read, or raise `Unavailable`. One that is known to be large may ask for more time."""
        if self._inline_reader and (rows := self._inline_reader.rows(lookup)) is not None:
            return lookup.answer(rows)
        running = self._readers.submit(self.database.look_up, lookup)
        try:
            return await self._result(running, seconds_more)
        finally:
            running.cancel()

    async def sync(self, token_seen: bytes | None = None) -> None:
        """Take in every write committed before this call, or just up to that token, if the database answers."""
        called = time.monotonic()
        async with self.changing:
            if self._synced_from > called or self.synced_token == token_seen or self.diverged:
                return
            began, (token, _) = time.monotonic(), self.database.change_signal.tokens()
            try:
                if self._overdue_page:  # it was read before this call, so it may lack a write
                    await self._apply(await self._next_page())
                while not await self._apply(await self._next_page()):
                    await asyncio.sleep(0)  # requests go on between pages
            except Unavailable as error:
                if self.reachable:
                    log.warning("%s; answering from memory", error)
                # Those who queued behind this attempt need not each wait for one of their own.
                self.reachable, self.synced_token, self._synced_from = False, token, time.monotonic()
                return
            if not self.reachable:
                log.info("the database is back")
            self.reachable, self.synced_token, self._synced_from = True, token, began

    async def _next_page(self) -> changes.Changes:
        """Read the next page of the change log. One that comes too late is kept, so a slow database is followed too."""
        lookup = changes.since(self._cursor)
        if self._inline_reader and not self._cursor.amid_a_change:  # a full page takes too long for the event loop
            return await self.read(lookup)
        running = self._overdue_page or self._readers.submit(self.database.look_up, lookup)
        self._overdue_page = None
        try:
            return await self._result(running)
        except Unavailable:
            self._overdue_page = None if running.done() else running
            raise

    async def _result(self, running: Future[Result], seconds_more: float = 0) -> Result:
        waiting = asyncio.wrap_future(running)
        await asyncio.wait([waiting], timeout=self._max_wait and self._max_wait + seconds_more)
        if not waiting.done():
            waiting.add_done_callback(lambda late: late.cancelled() or late.exception())  # or asyncio would log it
            if not running.done():
                raise Unavailable("the database is unavailable: it does not answer in time")
        return await waiting

    async def _apply(self, page: changes.Changes) -> bool:
        """Take in a page, and return whether it was the last."""
        held, found = self._position, page.position
        moved = held and (found.timeline != held.timeline or found.sequence < held.sequence)
        if held and moved and not await self.read(state.includes(held)):
            self.diverged = True
            raise Unavailable("the database has come back from an earlier copy")
        if page.scenarios_changed != self._scenarios_changed:
            # In this order, so that the scenarios of a new experiment's arms are there.
            self.experiments, self.scenarios = await self.read(experiments.RUNNING), await self.read(scenarios.ALL)
            self._scenarios_changed = page.scenarios_changed
        if page.items:
            self.catalogue.apply(page.items)
        if page.users and (erased := self.directory.apply(page.users)):
            for listener in self.on_erasure:
                listener(erased)
        if page.users:
            for on_change in self.on_users_changed:
                on_change(page.users)
        self._cursor, self._position = page.cursor, found
        if page.last:  # a version must not be loaded before all its users and items are here
            self.sequence, self.scale, self.live_version = found.sequence, page.scale, page.live_version
        return page.last
