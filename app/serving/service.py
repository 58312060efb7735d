"""Everything that one API worker holds."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Concatenate

from app.config import Settings
from app.serving.live_version import LiveVersion
from app.serving.predictor import Predictor
from app.serving.recommender import Recommender
from app.serving.user_contexts import UserContexts
from app.serving.warmup import warm_catalogue
from app.serving.writer import GroupWriter
from app.store import events, jobs, ratings
from app.store.engine.database import Arguments, Database, Result
from app.store.engine.transaction import Read, Write

_JOB_POLL_SECONDS = 0.05


class Service:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings, self.database = settings, database
        self.live = LiveVersion(settings, database)
        users = UserContexts(self.live)
        self.predictor = Predictor(self.live, users)
        self.recommender = Recommender(self.live, users)
        self.ratings = GroupWriter(database, ratings.post)
        self.events = GroupWriter(database, events.post)
        # Writes that wait for the lock must not take the threads that reads need.
        self._writers = ThreadPoolExecutor(4, "writer")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await warm_catalogue()
        await self.live.current()
        following = asyncio.create_task(self.live.follow())
        try:
            yield
        finally:
            following.cancel()
            self.live.store_cache.close()

    async def read(
        self, query: Callable[Concatenate[Read, Arguments], Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return await asyncio.to_thread(lambda: self.database.read(query, *args, **kwargs))

    async def write(
        self, change: Callable[Concatenate[Write, Arguments], Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._writers, lambda: self.database.write(change, *args, **kwargs))

    async def job(self, job_id: str, wait: bool = False) -> jobs.Job:
        """Whoever is shown a finished job is served its version from then on, by every worker."""
        while not (job := await self.read(jobs.get, job_id)).ended and wait:
            await asyncio.sleep(_JOB_POLL_SECONDS)
        if job.status == "succeeded":
            await self.live.settle()
        return job
