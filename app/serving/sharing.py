"""The API workers of one machine hold one copy of a large catalogue between them.

Each still reads the store for itself. It then swaps its arrays for copy-on-write maps of files with the very same
bytes, so no worker depends on what another has read.
"""

import asyncio
import fcntl
import hashlib
import logging
import mmap
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from app.serving.mirror import Mirror

FEWEST_ITEMS = 50_000  # the memory that fewer take, or that fewer changes add, is not worth a file
LOOK_SECONDS = 5.0
_CALM = 500  # changes between two looks; more means that an import is under way
_WITNESS = "ids-cells-*"  # equal in all workers that have read the same items

log = logging.getLogger("nextpick.serving")


class SharedPages:
    """Files named after their bytes. Whoever maps one holds a lock on it, and one that nobody holds is removed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def like(self, label: str, part: str, pages: mmap.mmap) -> mmap.mmap:
        path = self.folder / f"{label}-{part}-{hashlib.sha256(pages).hexdigest()}"
        with self._swept(), path.open("a+b") as file:  # after a sweep, no file is one that a crash cut short
            if not file.tell():
                file.write(pages)
                file.flush()
            fcntl.flock(file, fcntl.LOCK_SH)  # lasts as long as the map, which keeps the file open
            return mmap.mmap(file.fileno(), len(pages), access=mmap.ACCESS_COPY)

    def sweep(self) -> None:
        with self._swept():
            pass

    @contextmanager
    def _swept(self) -> Iterator[None]:
        self.folder.mkdir(exist_ok=True)
        with (self.folder / "lock").open("ab") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            for path in self.folder.glob("*-*"):
                with suppress(BlockingIOError), path.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    path.unlink()
            yield


class Sharing:
    def __init__(self, mirror: Mirror, folder: Path) -> None:
        self._mirror, self._catalogue, self._pages = mirror, mirror.catalogue, SharedPages(folder)
        self._shared_at = 0  # the catalogue's count of changes
        self._copies: set[Path] = set()

    async def start(self) -> None:
        if self._grown() or self._pages.folder.exists():  # or else an earlier run's files could stay for good
            await self._share()

    async def follow(self) -> None:
        """Workers look at the same moments, so that they hold the same items even while a site keeps adding some."""
        while True:
            before = self._catalogue.changes
            await asyncio.sleep(LOOK_SECONDS - time.time() % LOOK_SECONDS)
            try:
                if self._catalogue.changes - before <= _CALM and (self._diverged() or self._grown()):
                    await self._mirror.sync()
                    await self._share()
            except Exception:
                log.exception("could not share the catalogue")

    def _grown(self) -> bool:
        return self._catalogue.changes - self._shared_at >= FEWEST_ITEMS

    def _diverged(self) -> bool:
        """Whether a further copy has appeared, as when a worker starts later than the others."""
        known, self._copies = self._copies, set(self._pages.folder.glob(_WITNESS))
        return len(self._copies) > 1 and self._copies != known

    async def _share(self) -> None:
        async with self._mirror.changing:
            self._shared_at = self._catalogue.changes
            await asyncio.to_thread(self._move)

    def _move(self) -> None:
        try:
            if self._catalogue.size > FEWEST_ITEMS:
                for label, rows in self._catalogue.parts.items():
                    rows.move(self._catalogue.size, partial(self._pages.like, label))
            self._pages.sweep()
        except OSError as error:
            log.warning("this worker keeps its own copy of the catalogue: %s", error)
