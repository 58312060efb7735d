"""Validates a request's path, query and body in one pydantic call each, with errors that name the row and field."""

import inspect
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, get_args, get_origin
from urllib.parse import parse_qsl, unquote

from pydantic import BaseModel, TypeAdapter, ValidationError

from app.api.bodies import Malformed
from app.data.fields import parse_id
from app.data.validation import describe
from app.errors import InvalidInput

_MAX_DESCRIBED = 20_000  # faults; listing each costs a kilobyte
_CACHED_QUERIES, _MAX_CACHED_QUERY = 128, 300  # a site sends the same few again and again; bytes
_STARTS_AS_ARRAY = re.compile(rb"\s*\[")


def path_id(name: str, raw: str) -> str:
    """Decode and check one id from the undecoded path."""
    try:
        return parse_id(raw if raw.isascii() and "%" not in raw else unquote(raw.encode("latin-1"), errors="strict"))
    except UnicodeError:
        raise InvalidInput(f"{name}: must be percent-encoded UTF-8") from None
    except ValueError as error:
        raise InvalidInput(f"{name}: {error}") from None


def query_parser(model: type[BaseModel]) -> Callable[[bytes], BaseModel]:
    """Return a function that validates a query string as `model`. With `is_cached`, requests share the results."""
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

    if not getattr(model, "is_cached", False):
        return parse
    cached = lru_cache(_CACHED_QUERIES)(parse)
    return lambda raw: cached(raw) if len(raw) <= _MAX_CACHED_QUERY else parse(raw)


def _query_pairs(query: str) -> list[tuple[str, str]]:
    if "%" in query or "+" in query:
        return parse_qsl(query, keep_blank_values=True, errors="strict")
    return [pair.partition("=")[::2] for pair in query.split("&") if pair]  # nothing to decode, and far quicker


def body_parser(parameter: inspect.Parameter) -> Callable[[bytes], Any]:
    """Return a function that validates JSON as the parameter's type.

    Of `One | Rows[One]`, only the form that was sent is tried, so that an error speaks of that form.
    """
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
