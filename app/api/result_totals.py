"""The store's results for `/metrics`, whose scrapes must stay quick however many events there are."""

import asyncio
import time
from contextlib import suppress

from app.errors import Unavailable
from app.serving.results import Results, summarise
from app.serving.service import Service

_QUICK_SECONDS = 0.1
_REST_FACTOR = 50


class ResultTotals:
    """Results that are quick to read are read for each scrape. Others take at most a fiftieth of the time."""

    def __init__(self) -> None:
        self.latest: Results | None = None
        self._reading: asyncio.Task[None] | None = None
        self._due = 0.0

    async def refresh(self, service: Service, max_wait: float) -> None:
        """Read the results if that is due. A read that outlasts the wait goes on, for a later scrape."""
        if not self._reading and time.monotonic() >= self._due:
            self._reading = asyncio.create_task(self._read(service))
            await asyncio.wait([self._reading], timeout=max_wait)

    async def _read(self, service: Service) -> None:
        try:
            with suppress(Unavailable):
                await service.tracker.flush()
                began = time.monotonic()
                self.latest = await service.read(summarise)
                self._due = began + _REST_FACTOR * (time.monotonic() - began - _QUICK_SECONDS)
        finally:
            self._reading = None
