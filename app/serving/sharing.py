"""The API workers on one data folder hold one copy of a large catalogue between them.

Each still reads the store for itself. It then swaps its arrays for maps of files with the very same bytes, so no
worker depends on what another has read.
"""

import asyncio
import logging
import mmap
import time
from contextlib import suppress
from pathlib import Path

from app.serving.shared_pages import SharedPages
from app.serving.store_cache import StoreCache

MIN_ITEMS = 50_000  # the memory that fewer take, or that fewer changes add, is not worth a file
LOOK_SECONDS = 5.0
_CALM = 500  # changes between two looks; more means that an import is under way
_MAX_LOOKS_APART = 256

log = logging.getLogger("nextpick.serving")


class Sharing:
    def __init__(self, store_cache: StoreCache, folder: Path) -> None:
        self._store_cache, self._catalogue, self._pages = store_cache, store_cache.catalogue, SharedPages(folder)
        self._shared_at = 0  # the catalogue's count of changes
        self._held: set[str] | None = set()  # the files' names; None after a failure
        self._looks_apart = 1  # doubles while copies still differ, as they will if a worker is stalled

    async def follow(self) -> None:
        """Workers look at the same moments, so that they hold the same items even while a site keeps changing some."""
        while True:
            before, number = self._catalogue.changes, round(time.time() / LOOK_SECONDS) + 1
            await asyncio.sleep(number * LOOK_SECONDS - time.time())
            try:
                if self._catalogue.changes - before <= _CALM:
                    await self.look(number)
            except Exception:
                log.exception("could not share the catalogue")

    async def look(self, number: int = 0) -> None:
        """Share after many changes, or if another worker holds another copy, as one that started later may."""
        changed = self._catalogue.changes - self._shared_at >= MIN_ITEMS
        if not await asyncio.to_thread(self._diverged):
            self._looks_apart = 1
        elif number % self._looks_apart == 0:
            changed, self._looks_apart = True, min(2 * self._looks_apart, _MAX_LOOKS_APART)
        if changed and self._catalogue.size > MIN_ITEMS:
            await self._store_cache.sync()
            async with self._store_cache.changing:
                self._shared_at, self._held = self._catalogue.changes, await asyncio.to_thread(self._move)

    def _diverged(self) -> bool:
        with suppress(OSError):
            return self._pages.in_use() != self._held
        return True

    def _move(self) -> set[str] | None:
        held = set()

        def home(pages: mmap.mmap) -> mmap.mmap:
            name, shared = self._pages.like(pages)
            held.add(name)
            return shared

        try:
            for rows in self._catalogue.parts:
                rows.move(self._catalogue.size, home)
        except OSError as error:
            log.warning("this worker keeps its own copy of the catalogue for now: %s", error)
            return None
        finally:
            with suppress(OSError):
                self._pages.in_use()  # removes the former copy, and what a failure left
        return held
