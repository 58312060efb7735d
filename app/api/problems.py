"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping
from http import HTTPStatus

import orjson
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from app.errors import NextpickError

MEDIA_TYPE = "application/problem+json"
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


class Problem(TypedDict):
    type: str
    title: str
    status: int
    code: str
    detail: str


def problem(status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    body = Problem(type="about:blank", title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    return Response(orjson.dumps(body), status, headers or _HEADERS.get(status), MEDIA_TYPE)


def problem_for(error: Exception) -> Response:
    if isinstance(error, NextpickError):
        return problem(error.status, error.code, str(error))
    if isinstance(error, HTTPException):
        return problem(error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail, error.headers)
    return problem(500, "internal_error", "the server met an error that it did not expect; see its log")


def handle_errors(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        return problem_for(error)

    for kind in (NextpickError, HTTPException, Exception):
        app.add_exception_handler(kind, handle)
