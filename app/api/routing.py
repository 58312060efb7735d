"""What routes are written with. A route is an ordinary FastAPI one, whose parameters have these names by convention:

service   the worker's `Service`
query     a pydantic model, annotated with `Query()`
body      anything that pydantic can validate, annotated with `Body()`
"""

import inspect
from collections.abc import Callable, Coroutine
from functools import cached_property
from typing import Annotated, Any, TypeVar, get_args

import orjson
from fastapi import APIRouter, Depends, Request, Response, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, create_model
from typing_extensions import is_typeddict

from app.api.bodies import MAX_ROWS, read_body
from app.api.parsing import body_parser, path_id, query_parser
from app.serving.service import Service

Row = TypeVar("Row")
Rows = Annotated[list[Row], Field(max_length=MAX_ROWS, fail_fast=True)]


async def get_service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(get_service)]


class Closed(BaseModel):
    """A query or a body that refuses unknown names."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=False)


class JsonReply(Response):
    def __init__(self, content: object, status: int = 200) -> None:
        self.body, self.status_code, self.background = orjson.dumps(content), status, None
        self.raw_headers = [(b"content-length", b"%d" % len(self.body)), (b"content-type", b"application/json")]


def as_list(body: Row | list[Row]) -> list[Row]:
    return body if isinstance(body, list) else [body]


def _documented_only(shape: Any) -> Any:
    """Return a type that the OpenAPI document shows as `shape`, and whose values FastAPI passes on as they are."""
    unvalidated = PlainValidator(lambda value: value, json_schema_input_type=shape)
    return Annotated[shape, unvalidated, PlainSerializer(lambda value: value)]


class StrictRoute(APIRoute):
    """Decodes ids, refuses unknown query names and limits the body, and then hands the request to FastAPI."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        types = endpoint.__annotations__
        if body := types.get("body"):  # `parse_body` validates it
            types["body"] = Annotated[_documented_only(get_args(body)[0]), *body.__metadata__]
        if is_typeddict(reply := types.get("return")):  # mypy has checked it, and pydantic would send 9 as 9.0
            types["return"] = _documented_only(reply)
        if options.get("status_code") == 204:  # no content, so no Content-Type
            options["response_class"] = Response
        self.parameters = inspect.signature(endpoint).parameters
        self.parse_body = body_parser(self.parameters["body"]) if "body" in self.parameters else None
        super().__init__(path, endpoint, **options)

    @cached_property
    def parse_query(self) -> Callable[[bytes], BaseModel]:
        if "query" in self.parameters:
            return query_parser(get_args(self.parameters["query"].annotation)[0])
        declared = [field for field in get_flat_params(self.dependant) if isinstance(field.field_info, params.Query)]
        names: dict[str, Any] = {field.alias: (list[str], []) for field in declared}
        return query_parser(create_model("Query", __base__=Closed, **names))

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def check_and_handle(request: Request) -> Response:
            scope = request.scope
            scope["path_params"] = {name: path_id(name, str(raw)) for name, raw in request.path_params.items()}
            self.parse_query(scope["query_string"])
            if self.parse_body:
                raw = await read_body(request)
                request = _ParsedRequest(request, raw, self.parse_body(raw))
            return await handle(request)

        return check_and_handle


class _ParsedRequest(Request):
    """A request whose body has been read as JSON, whatever its Content-Type said: curl's default names a form."""

    def __init__(self, request: Request, raw: bytes, parsed: object) -> None:
        headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._raw, self._parsed = raw, parsed

    async def body(self) -> bytes:
        return self._raw

    async def json(self) -> object:
        return self._parsed


def new_router(tag: str, *dependencies: params.Depends) -> APIRouter:
    return APIRouter(
        route_class=StrictRoute,
        tags=[tag],
        dependencies=dependencies,
        generate_unique_id_function=lambda route: route.name,
    )
