"""The ASGI application."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI

from app.api import pages
from app.api.fast_path import FastPath
from app.api.gateway import Gateway
from app.api.openapi import describe
from app.api.problems import EXCEPTION_HANDLERS
from app.api.result_totals import ResultTotals
from app.api.routes import (
    event_types,
    events,
    experiments,
    files,
    items,
    jobs,
    lists,
    models,
    monitoring,
    predictions,
    ratings,
    results,
    scenarios,
    status,
    undo,
    users,
    versions,
)
from app.api.routing import StrictRoute
from app.api.traffic import AnswerCounts, Traffic
from app.config import Settings
from app.serving.service import Service
from app.store.engine.database import Database

# Paths are tried in order, so the busiest come first.
_ROUTES = (
    *(predictions, lists, ratings, events, items, users),
    *(scenarios, event_types, models, versions, files, jobs, undo, status, monitoring),
    *(results, experiments),
)
_GC_THRESHOLDS = 10_000, 2, 200


class Application(FastAPI):
    """The API of one worker process. The store must have been migrated. `options` are FastAPI's own."""

    def __init__(self, settings: Settings, **options: Any) -> None:
        super().__init__(
            lifespan=_lifespan,
            docs_url=None,
            redoc_url=None,
            redirect_slashes=False,
            root_path_in_servers=False,
            telemetry={"tracing": False, "metrics": False, "logs": False},
            **options,
        )
        self.settings = settings
        self.state.traffic = Traffic(self._sources)
        self.state.result_totals = ResultTotals()
        self.exception_handlers = dict(EXCEPTION_HANDLERS)
        self.router.route_class = StrictRoute
        for module in _ROUTES:
            self.include_router(module.router)
        self.router.routes.extend(pages.routes())
        self.add_middleware(FastPath, api=self)
        self.add_middleware(Gateway, settings=settings, traffic=self.state.traffic)

    def openapi(self) -> dict[str, Any]:
        if not self.openapi_schema:
            self.openapi_schema = describe(self.routes, self.settings)
        return self.openapi_schema

    def _sources(self) -> AnswerCounts:
        service: Service = self.state.service
        return {"predict": service.predictor.sources, "list": service.recommender.sources}


@asynccontextmanager
async def _lifespan(app: Application) -> AsyncIterator[None]:
    database = Database(app.settings)
    app.state.service = Service(app.settings, database)
    async with app.state.service.running():
        # A full collection would walk every library's objects and every cached user, and stall requests for 0.1 s.
        gc.freeze()
        gc.set_threshold(*_GC_THRESHOLDS)
        publishing = asyncio.create_task(app.state.traffic.keep_publishing())
        yield
        publishing.cancel()
    database.close()
