"""The OpenAPI document: what FastAPI reads from the routes, plus what the gateway does to all of them."""

import inspect
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter
from starlette.routing import BaseRoute

from app.api import examples, problems
from app.api.guard import is_admin, is_open, keys_for
from app.config import Settings
from app.data.fields import Label

Json = dict[str, Any]

_DESCRIPTION = """
Post ratings and events; read predicted ratings, recommendations and similar items.

- **Ids** are text of 1 to 256 bytes. Users and items come into being on first mention. Percent-encode an id in a path.
- **Times** are ISO 8601, or epoch seconds or milliseconds.
- **Writes** are all or nothing, and durable once acknowledged.
- **Errors** are `application/problem+json` with a stable `code`. Unknown fields and query parameters are refused.
- Every reply carries an `X-Request-ID`: the caller's, or else a new one.
"""
_KEYS = (
    "The read key opens lists, similar items and predictions. The API key opens all but `/admin/*` and `/metrics`. "
    "The metrics key opens `/metrics`. The admin key opens everything."
)
_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer", "description": _KEYS},
    "header": {"type": "apiKey", "in": "header", "name": "X-API-Key", "description": _KEYS},
}
# For each status: the reply's name, what it means, and an example's code and detail.
_PROBLEMS = {
    400: ("Malformed", "The body is not JSON, or was cut short.", "invalid_json", "Invalid JSON: EOF at line 1"),
    401: ("Unauthorized", "The key is missing or wrong.", "unauthorized", "send the API key as 'X-API-Key: …'"),
    403: ("Forbidden", "The route needs another key, or a local request.", "forbidden", "this needs the admin key"),
    404: ("NotFound", "Nothing has that id.", "not_found", "there is no such item"),
    409: ("Conflict", "The present state does not allow it.", "queue_full", "100 jobs are waiting already"),
    413: ("TooLarge", "The body is past a limit.", "too_large", "the body is over 16 MiB"),
    422: ("InvalidInput", "A value was refused, and nothing stored.", "invalid_input", "row 2, rating: is required"),
    503: ("Unavailable", "There is no database, or no model yet.", "no_model", "no model has been trained yet"),
}


def describe(routes: Sequence[BaseRoute], settings: Settings) -> Json:
    document = get_openapi(
        title="Nextpick",
        version=version("nextpick"),
        description=inspect.cleandoc(_DESCRIPTION),
        routes=routes,
        servers=[{"url": settings.path_prefix or "/"}],
        separate_input_output_schemas=False,
    )
    components = document["components"]
    schemas = components["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    schemas["Problem"] = TypeAdapter(problems.Problem).json_schema(ref_template="#/components/schemas/{model}")
    schemas |= schemas["Problem"].pop("$defs")
    components["securitySchemes"] = _SCHEMES
    components["responses"] = {_PROBLEMS[status][0]: _problem_reply(status) for status in _PROBLEMS}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            _summarise(operation, path)
            operation["security"] = _security(path, settings.local_only)
            replies = operation["responses"]
            for status in _statuses(method, path, "requestBody" in operation):
                replies[str(status)] = {"$ref": f"#/components/responses/{_PROBLEMS[status][0]}"}
            operation["responses"] = dict(sorted(replies.items()))
            for parameter in operation.get("parameters", ()):
                _refine(parameter)
    for name, schema in schemas.items():
        if name in examples.SCHEMAS:
            schema["examples"] = [examples.SCHEMAS[name]]
        for field in schema.get("properties", {}).values():
            field.pop("title", None)  # it only repeats the name, and generators would name classes after it
    return document


def _summarise(operation: Json, path: str) -> None:
    """Make the first sentence of a route's docstring its summary, and name its keys after the rest."""
    summary, _, rest = operation.pop("description", operation["summary"]).replace(".\n", ". ", 1).partition(". ")
    operation["summary"] = summary.removesuffix(".").replace("\n", " ")
    keys = "" if is_open(path) else f"Key: {' or '.join(keys_for(path))}."
    if description := f"{rest.strip()}\n\n{keys}".strip():
        operation["description"] = description


def _security(path: str, local_only: bool) -> list[Json]:
    keyed: list[Json] = [{name: []} for name in _SCHEMES]
    return [] if is_open(path) else [*keyed, {}] if local_only and not is_admin(path) else keyed


def _statuses(method: str, path: str, has_body: bool) -> list[int]:
    possible = {
        400: has_body,
        401: not is_open(path),
        403: True,
        404: "{" in path or path == "/recommendations",
        409: method != "get" and is_admin(path),
        413: has_body,
        422: True,
        503: path != "/health/live",
    }
    return [status for status in possible if possible[status]]


def _problem_reply(status: int) -> Json:
    _, meaning, code, detail = _PROBLEMS[status]
    content = {"schema": {"$ref": "#/components/schemas/Problem"}, "example": problems.document(status, code, detail)}
    reply: Json = {"description": meaning, "content": {problems.MEDIA_TYPE: content}}
    if headers := problems.HEADERS.get(status):
        reply["headers"] = {name: {"schema": {"type": "string"}, "example": value} for name, value in headers.items()}
    return reply


def _refine(parameter: Json) -> None:
    schema = parameter["schema"]
    for repeated in ("title", "description"):
        schema.pop(repeated, None)
    if parameter["in"] == "path" and schema == {"type": "string"}:
        schema |= TypeAdapter(Label).json_schema()
    if {"type": "null"} in schema.get("anyOf", ()):  # a query can leave a value out, but cannot say null
        forms = [form for form in schema.pop("anyOf") if form != {"type": "null"}]
        schema |= forms[0] if len(forms) == 1 else {"anyOf": forms}
    if parameter["required"] and parameter["name"] in examples.PARAMETERS:
        parameter["example"] = examples.PARAMETERS[parameter["name"]]
