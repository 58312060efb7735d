"""The middleware that gives each request an id, checks its key, turns errors into problems, counts and logs it."""

import logging
import re
import secrets
from collections.abc import Awaitable
from itertools import count
from time import perf_counter

from fastapi.routing import iter_route_contexts
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import logs
from app.api.guard import Guard, is_admin
from app.api.problems import problem_for
from app.api.traffic import UNROUTED, Traffic
from app.config import Settings
from app.errors import NotFound

_SLOW_SECONDS = 1
_LINES_A_SECOND = 20  # about requests that went wrong, so that a broken client or an outage cannot fill the disk
_is_request_id = re.compile(rb"[A-Za-z0-9_.:=+/-]{1,128}").fullmatch

log = logging.getLogger("nextpick.request")


class Gateway:
    def __init__(self, app: ASGIApp, settings: Settings, traffic: Traffic) -> None:
        self._next, self._guard, self._traffic = app, Guard(settings), traffic
        self._prefix, self._log_all = settings.path_prefix, settings.log_requests == "all"
        self._id_format, self._ids = secrets.token_hex(6).encode() + b"-%x", count(1)
        self._second, self._lines = 0, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._next(scope, receive, send)
        started, headers = perf_counter(), dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if not (request_id and _is_request_id(request_id)):
            request_id = self._id_format % next(self._ids)
        logs.request_id.set(request_id)
        status, code, fault = 0, None, None

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            return send(message)

        # Routing on the undecoded path lets an id hold a slash; routes decode their own parameters.
        path = scope["path"] = scope["raw_path"].decode("latin-1")
        scope["root_path"] = ""
        try:
            if self._prefix:
                path = self._without_prefix(scope)
            self._guard.check(path, headers)
            await self._next(scope, receive, send_with_id)
        except Exception as error:
            if status:
                raise  # the reply has begun, so only a broken connection can tell the client
            reply = problem_for(error)
            code, fault = reply.code, error if reply.status_code == 500 else None
            if reply.status_code == 405 and (allowed := _allowed_methods(scope, path)):
                reply.headers["allow"] = allowed
            await reply(scope, receive, send_with_id)

        seconds, method = perf_counter() - started, scope["method"]
        route = scope["route"].path if "route" in scope else UNROUTED
        self._traffic.count(method, route, status, seconds)
        if self._log_all or status >= 400 or seconds > _SLOW_SECONDS or (method != "GET" and is_admin(route)):
            self._log(method, route, status, seconds, code, fault)
        return None

    def _without_prefix(self, scope: Scope) -> str:
        """Return the path that routes see. Only probes and scrapes, which pass no proxy, may leave the prefix out.

        A proxy that takes the prefix off also decodes and merges slashes, which turns one user's id into another's.
        """
        path: str = scope["path"]
        if path.startswith(f"{self._prefix}/"):
            scope["root_path"] = self._prefix
            return path.removeprefix(self._prefix)
        if path.startswith("/health/") or path == "/metrics":
            return path
        raise NotFound(f"paths begin with {self._prefix}/ here, and a proxy must pass them on unchanged")

    def _log(
        self, method: str, route: str, status: int, seconds: float, code: str | None, fault: Exception | None
    ) -> None:
        """Log a request by its route's pattern: its path, query or error may hold an id that is later erased."""
        if not self._log_all and (status >= 400 or not is_admin(route)):
            second = int(perf_counter())
            self._second, self._lines = second, self._lines + 1 if second == self._second else 1
            if self._lines > _LINES_A_SECOND:
                return
        fields = {"method": method, "route": route, "status": status, "milliseconds": round(seconds * 1000, 2)}
        level = logging.ERROR if fault else logging.WARNING if status >= 500 else logging.INFO
        log.log(level, "request", extra={"fields": fields | ({"code": code} if code else {})}, exc_info=fault)


def _allowed_methods(scope: Scope, path: str) -> str:
    """List the methods of every route with this path. The router names only the first route's."""
    routes = [route for route in iter_route_contexts(scope["app"].routes) if route.methods]
    return ", ".join(sorted({each for route in routes if route.path_regex.match(path) for each in route.methods or ()}))
