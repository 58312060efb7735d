"""The one layer that every request passes: it is named, guarded, routed, counted and perhaps logged.

FastAPI's own middleware is left out, because each further layer costs a noticeable share of a prediction.
"""

import logging
import re
import secrets
from collections.abc import Awaitable
from itertools import count
from time import perf_counter

from starlette.requests import Request
from starlette.routing import Route, Router
from starlette.types import Message, Receive, Scope, Send

from app import logs
from app.api.guard import Guard, is_admin
from app.api.problems import problem_for
from app.api.routing import lean_routes
from app.api.traffic import UNROUTED, Traffic

_SLOW_SECONDS = 1
_LINES_A_SECOND = 20  # about requests that went wrong, so that a broken client or an outage cannot fill the disk
_is_request_id = re.compile(rb"[A-Za-z0-9_.:=+/-]{1,128}").fullmatch

log = logging.getLogger("nextpick.request")


class Gateway:
    def __init__(self, router: Router, guard: Guard, traffic: Traffic, log_all: bool) -> None:
        self._router, self._guard, self._traffic, self._log_all = router, guard, traffic, log_all
        self._routes = lean_routes(router.routes)
        self._id_format, self._ids = secrets.token_hex(6).encode() + b"-%x", count(1)
        self._second, self._lines = 0, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._router(scope, receive, send)
        started, headers = perf_counter(), dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if not (request_id and _is_request_id(request_id)):
            request_id = self._id_format % next(self._ids)
        logs.request_id.set(request_id)
        status, code, fault = 0, None, None

        def send_named(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            return send(message)

        # Routing on the undecoded path lets an id hold a slash; routes decode their own parameters.
        path = scope["path"] = scope["raw_path"].decode("latin-1")
        try:
            self._guard.check(path, headers)
            for lean in self._routes.get(scope["method"], ()):
                if found := lean.path_regex.match(path):
                    scope["route"], scope["path_params"] = lean, found.groupdict()
                    await (await lean.respond(Request(scope, receive)))(scope, receive, send_named)
                    break
            else:  # pages, HEAD, and the replies to a wrong path or method
                await self._router(scope, receive, send_named)
        except Exception as error:
            if status:
                raise  # the reply has begun, so only a broken connection can tell the client
            reply = problem_for(error)
            code, fault = reply.code, error if reply.status_code == 500 else None
            if reply.status_code == 405 and (allowed := _methods(scope)):
                reply.headers["allow"] = allowed
            await reply(scope, receive, send_named)

        seconds, method = perf_counter() - started, scope["method"]
        route = scope["route"].path if "route" in scope else UNROUTED
        self._traffic.count(method, route, status, seconds)
        if self._log_all or status >= 400 or seconds > _SLOW_SECONDS or (method != "GET" and is_admin(route)):
            self._log(method, route, status, seconds, code, fault)
        return None

    def _log(
        self, method: str, route: str, status: int, seconds: float, code: str | None, fault: Exception | None
    ) -> None:
        """Only the route's pattern: the path, the query and an error's detail may hold ids that outlive an erasure."""
        if not self._log_all and (status >= 400 or not is_admin(route)):
            second = int(perf_counter())
            self._second, self._lines = second, self._lines + 1 if second == self._second else 1
            if self._lines > _LINES_A_SECOND:
                return
        fields = {"method": method, "route": route, "status": status, "milliseconds": round(seconds * 1000, 2)}
        level = logging.ERROR if fault else logging.WARNING if status >= 500 else logging.INFO
        log.log(level, "request", extra={"fields": fields | ({"code": code} if code else {})}, exc_info=fault)


def _methods(scope: Scope) -> str:
    """Those of every route with this path. The router names only the first route's."""
    routes = [route for route in scope["router"].routes if isinstance(route, Route)]
    methods = {each for route in routes if route.path_regex.match(scope["path"]) for each in route.methods or ()}
    return ", ".join(sorted(methods))
