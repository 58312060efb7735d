"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

from fastapi import FastAPI

from app.api.guard import Guard
from app.api.problems import handle_errors
from app.api.routes import jobs, lists, predictions, ratings, status
from app.config import Settings
from app.serving.service import Service
from app.store.database import Database

# Paths are tried in order, so the busiest come first.
_ROUTES: tuple[Any, ...] = (predictions, lists, ratings, status, jobs)
_MORE = ("events", "items", "users", "models", "versions", "files")
_ROUTES += tuple(import_module(name) for each in _MORE if find_spec(name := f"app.api.routes.{each}"))


def create_app(settings: Settings) -> FastAPI:
    """The store must have been migrated."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        database = Database(settings)
        app.state.service = Service(settings, database)
        async with app.state.service.running():
            yield
        database.close()

    app = FastAPI(
        title="Nextpick",
        version=version("nextpick"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.router.routes[:0] = [route for module in _ROUTES for route in module.router.routes]
    handle_errors(app)
    api_key = settings.api_key.get_secret_value() if settings.api_key else None
    app.add_middleware(Guard, api_key=api_key, admin_key=settings.admin_secret())
    return app
