"""The dashboard and the API reference: static files that may load nothing from another host."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # so that an upgrade never meets the scripts of the version before
}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def routes() -> list[BaseRoute]:
    files = _Files(directory=Path(__file__).with_name("static"))

    def page(path: str, file: str) -> Route:
        async def show(request: Request) -> Response:
            return await files.get_response(file, request.scope)

        return Route(path, show)

    return [page("/", "index.html"), page("/docs", "docs.html"), Mount("/static", files)]
