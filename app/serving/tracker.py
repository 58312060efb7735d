"""Counts the lists that a worker serves, and notes who was exposed to an experiment.

A request only adds to dictionaries. Once a second, their content is stored in one transaction.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from app.data import list_ids
from app.data.fields import DAY, now
from app.data.list_ids import ListOrigin
from app.errors import Unavailable
from app.serving.scenarios import ScenarioChoice
from app.store import exposures, results
from app.store.engine.database import Database
from app.store.engine.transaction import Write
from app.store.exposures import Exposure

MAX_EXPOSURES = 100_000
"""Held while the database is down. Later users enter their experiment with their first list after it is back."""

_FLUSH_SECONDS = 1

log = logging.getLogger("nextpick.serving")


@dataclass
class _Unstored:
    lists: Counter[tuple[ListOrigin, int]] = field(default_factory=Counter)  # by origin and day
    exposures: dict[tuple[str, int], dict[str, Exposure]] = field(default_factory=dict)  # by name and start, then user

    def store(self, transaction: Write) -> None:
        results.add_lists(transaction, self.lists)
        for (name, started), users in self.exposures.items():
            exposures.add(transaction, name, started, users)


class Tracker:
    def __init__(self, database: Database) -> None:
        self.is_running = False
        """False in a command, whose lists are neither counted nor part of an experiment."""
        self._database = database
        self._unstored, self._exposure_count = _Unstored(), 0
        self._flushing = asyncio.Lock()

    def count(self, choice: ScenarioChoice, model_version: str | None, user_id: str | None) -> str:
        """Count a list and its user's exposure, and return the list's id."""
        time, experiment = now(), choice.experiment
        if experiment and user_id:
            origin = ListOrigin(choice.asked, model_version or "", experiment.name, experiment.arm_names[choice.arm])
            self._hold((experiment.name, experiment.started), user_id, (time, choice.arm))
        else:
            origin = ListOrigin(choice.asked, model_version or "")
        self._unstored.lists[origin, time // DAY] += 1
        return list_ids.new(origin)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Store what is counted every second, and when the block ends."""
        flushing, self.is_running = asyncio.create_task(self._keep_flushing()), True
        try:
            yield
        finally:
            flushing.cancel()
            await self.flush()

    async def flush(self) -> None:
        """Store what has been counted so far. If the database is down, it is kept for the next time."""
        await asyncio.shield(self._flush())  # a caller that is cancelled must not lose it

    async def _flush(self) -> None:
        async with self._flushing:
            if not self._unstored.lists:
                return
            taken, self._unstored, self._exposure_count = self._unstored, _Unstored(), 0
            try:
                await asyncio.to_thread(self._database.write, taken.store)
            except Unavailable:
                self._put_back(taken)

    async def _keep_flushing(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_SECONDS)
            try:
                await self.flush()
            except Exception:
                log.exception("could not store the counts of lists")

    def _hold(self, experiment: tuple[str, int], user_id: str, exposure: Exposure) -> None:
        users = self._unstored.exposures.setdefault(experiment, {})
        if user_id not in users and self._exposure_count < MAX_EXPOSURES:
            users[user_id] = exposure
            self._exposure_count += 1

    def _put_back(self, earlier: _Unstored) -> None:
        later, self._unstored = self._unstored, earlier
        self._exposure_count = sum(map(len, earlier.exposures.values()))
        earlier.lists.update(later.lists)
        for experiment, users in later.exposures.items():
            for user_id, exposure in users.items():
                self._hold(experiment, user_id, exposure)
