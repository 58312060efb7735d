"""Routes that validate in one pydantic call per part, and send their replies straight to orjson.

FastAPI still reads each signature for the OpenAPI document. Its own request handling, which solves
dependencies parameter by parameter and validates the reply again, costs more than most answers here.
An endpoint's parameters are told apart by name:

    service   the worker's `Service`
    request   the Starlette request, for a raw body
    query     a pydantic model, annotated with `Query()`
    body      anything that pydantic can validate, annotated with `Body()`
    others    ids in the path
"""

import asyncio
import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable
from typing import Annotated, Any, TypeVar, get_args, get_origin
from urllib.parse import parse_qsl, unquote

import orjson
from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from starlette.routing import BaseRoute

from app.api.bodies import MAX_ROWS, Malformed, read_body
from app.data.fields import parse_id
from app.data.validation import describe
from app.errors import InvalidInput
from app.serving.service import Service

_MAX_DESCRIBED = 20_000  # faults; listing each costs a kilobyte

Row = TypeVar("Row")
Rows = Annotated[list[Row], Field(max_length=MAX_ROWS, fail_fast=True)]
_STARTS_AS_ARRAY = re.compile(rb"\s*\[")


def _service(request: Request) -> Service:
    service: Service = request.scope["app"].state.service
    return service


TheService = Annotated[Service, Depends(_service)]


class Closed(BaseModel):
    """A query or a body that refuses unknown names."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=False)


class JsonReply(Response):
    def __init__(self, content: object, status: int = 200) -> None:
        self.body, self.status_code, self.background = orjson.dumps(content), status, None
        self.raw_headers = [(b"content-length", b"%d" % len(self.body)), (b"content-type", b"application/json")]


def as_list(body: Row | list[Row]) -> list[Row]:
    return body if isinstance(body, list) else [body]


class LeanRoute(APIRoute):
    respond: Callable[[Request], Coroutine[Any, Any, Response]]
    """The handler without FastAPI's wrapping, for the gateway to call."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        parameters = inspect.signature(self.endpoint).parameters
        endpoint, status = self.endpoint, self.status_code or 200
        parse_query = _query_parser(get_args(parameters["query"].annotation)[0] if "query" in parameters else Closed)
        parse_body = _body_parser(parameters["body"]) if "body" in parameters else None

        async def handle(request: Request) -> Response:
            arguments: dict[str, Any] = {
                name: _path_id(name, raw) for name, raw in request.scope["path_params"].items()
            }
            if "query" in parameters:
                arguments["query"] = parse_query(request.scope["query_string"])
            elif request.scope["query_string"]:
                parse_query(request.scope["query_string"])
            if parse_body:
                arguments["body"] = parse_body(await read_body(request))
            if "service" in parameters:
                arguments["service"] = _service(request)
            if "request" in parameters:
                arguments["request"] = request
            # Giving way twice has waiting requests take each step one after another, while its code and data are in
            # the processor's caches. Under load, that answers a fifth more lists.
            await asyncio.sleep(0)
            result = await endpoint(**arguments)
            await asyncio.sleep(0)
            if isinstance(result, Response):
                return result
            return Response(status_code=status) if result is None else JsonReply(result, status)

        self.respond = handle
        return handle


def lean_routes(routes: Iterable[BaseRoute]) -> dict[str, list[LeanRoute]]:
    """By method, in the router's order."""
    by_method = defaultdict(list)
    for route in routes:
        if isinstance(route, LeanRoute):
            for method in route.methods or ():
                by_method[method].append(route)
    return dict(by_method)


def new_router(tag: str) -> APIRouter:
    return APIRouter(route_class=LeanRoute, tags=[tag], generate_unique_id_function=lambda route: route.name)


def _path_id(name: str, raw: str) -> str:
    try:
        return parse_id(unquote(raw.encode("latin-1"), errors="strict"))
    except UnicodeError:
        raise InvalidInput(f"{name}: must be percent-encoded UTF-8") from None
    except ValueError as error:
        raise InvalidInput(f"{name}: {error}") from None


def _query_parser(model: type[BaseModel]) -> Callable[[bytes], BaseModel]:
    repeatable = {name for name, field in model.model_fields.items() if get_origin(field.annotation) is list}

    def parse(raw: bytes) -> BaseModel:
        values: dict[str, Any] = {}
        try:
            for name, value in _query_pairs(raw.decode()):
                if name in repeatable:
                    values.setdefault(name, []).append(value)
                elif name in values:
                    raise InvalidInput(f"{name[:64]}: may be given only once")
                else:
                    values[name] = value
            return model.model_validate(values)
        except UnicodeError:
            raise InvalidInput("the query must be percent-encoded UTF-8") from None
        except ValidationError as error:
            raise InvalidInput(describe(error)) from None

    return parse


def _query_pairs(query: str) -> list[tuple[str, str]]:
    if "%" in query or "+" in query:
        return parse_qsl(query, keep_blank_values=True, errors="strict")
    return [pair.partition("=")[::2] for pair in query.split("&") if pair]  # nothing to decode, and far quicker


def _body_parser(parameter: inspect.Parameter) -> Callable[[bytes], Any]:
    """Of `One | Rows[One]`, only the form that was sent is tried, so that an error speaks of that form."""
    shape = get_args(parameter.annotation)[0]
    forms = [form for form in get_args(shape) if form is not type(None)] or [shape]
    one, many = TypeAdapter(forms[0]), TypeAdapter(forms[-1])

    def parse(raw: bytes) -> Any:
        if not raw and parameter.default is not parameter.empty:
            return parameter.default
        raw = raw.removeprefix(b"\xef\xbb\xbf")
        try:
            return (many if _STARTS_AS_ARRAY.match(raw) else one).validate_json(raw)
        except ValidationError as error:
            if (faults := error.error_count()) > _MAX_DESCRIBED:
                raise InvalidInput(f"the body has {faults} unknown fields or values of the wrong kind") from None
            kind = error.errors(include_input=False)[0]["type"]
            if kind == "json_invalid":
                raise Malformed(describe(error), "invalid_json") from None
            raise InvalidInput(describe(error)) from None

    return parse
