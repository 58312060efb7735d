"""Answers the busiest routes without FastAPI's router and dependency solver, which cost more than a prediction.

The replies are the same. Whatever only FastAPI can honour, such as a dependency, sends a route the ordinary way.
"""

import asyncio
import inspect
from collections import defaultdict
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.datastructures import DefaultPlaceholder
from fastapi.routing import RouteContext, iter_route_contexts
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.bodies import read_body
from app.api.parsing import path_id
from app.api.problems import EXCEPTION_HANDLERS
from app.api.routing import JsonReply, StrictRoute, get_service

_TAG = "serving"
_WRITES = ("/ratings", "/events")


class FastPath:
    """The innermost middleware, so every other one also sees these routes."""

    def __init__(self, app: ASGIApp, api: FastAPI) -> None:
        self._next, self._api = app, api
        self._routes: dict[str, list[StrictRoute]] = defaultdict(list)
        for route in iter_route_contexts(api.routes) if api.exception_handlers == EXCEPTION_HANDLERS else ():
            declared = route.original_route  # without what `include_router` added to it
            if isinstance(declared, StrictRoute) and _is_busy(route) and _is_plain(route, declared):
                for method in route.methods or ():
                    self._routes[method].append(declared)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not self._api.dependency_overrides:
            path = scope["path"].removeprefix(scope["root_path"])
            for route in self._routes[scope["method"]]:
                if found := route.path_regex.match(path):
                    scope["route"] = route
                    reply = await self._answer(route, found.groupdict(), scope, receive)
                    return await reply(scope, receive, send)
        return await self._next(scope, receive, send)

    async def _answer(self, route: StrictRoute, ids: dict[str, str], scope: Scope, receive: Receive) -> Response:
        arguments: dict[str, Any] = {name: path_id(name, raw) for name, raw in ids.items()}
        if "query" in route.parameters:
            arguments["query"] = route.parse_query(scope["query_string"])
        elif scope["query_string"]:
            route.parse_query(scope["query_string"])
        if route.parse_body:
            arguments["body"] = route.parse_body(await read_body(Request(scope, receive)))
        # Yielding twice makes concurrent requests take each step one after another, while its code and data are in
        # the processor's caches. Under load, that answers a quarter more predictions.
        await asyncio.sleep(0)
        result = await route.endpoint(service=self._api.state["service"], **arguments)
        await asyncio.sleep(0)
        return result if isinstance(result, Response) else JsonReply(result)


def _is_busy(route: RouteContext) -> bool:
    return _TAG in route.tags or (route.path in _WRITES and route.methods == {"POST"})


def _is_plain(route: RouteContext, declared: StrictRoute) -> bool:
    """Whether the route asks for nothing but the service, ids, a query and a body, and gives an ordinary reply."""
    return (
        [(each.name, each.call) for each in route.dependant.dependencies] == [("service", get_service)]
        and declared.parameters.keys() <= {"service", "query", "body", *route.param_convertors}
        and all(field.field_info.annotation is str for field in route.dependant.path_params)
        and route.path == declared.path
        and route.status_code is None
        and isinstance(route.response_class, DefaultPlaceholder)
        and inspect.iscoroutinefunction(route.endpoint)
    )
