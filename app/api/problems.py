"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Annotated, Any, NoReturn, NotRequired

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import Field
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from app.errors import InvalidInput, NextpickError, Question

MEDIA_TYPE = "application/problem+json"
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


class Problem(TypedDict):
    """An error, as RFC 9457 describes."""

    type: str
    title: str
    status: int
    code: Annotated[str, Field(description="Stable, for programs to test.")]
    detail: Annotated[str, Field(description="Names the field or row, and the cause.")]
    question: NotRequired[Question]


def document(status: int, code: str, detail: str) -> Problem:
    return Problem(type="about:blank", title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)


class ProblemReply(Response):
    def __init__(
        self,
        status: int,
        code: str,
        detail: str,
        headers: Mapping[str, str] | None = None,
        question: Question | None = None,
    ) -> None:
        body = orjson.dumps({**document(status, code, detail), **({"question": question} if question else {})})
        super().__init__(body, status, headers or HEADERS.get(status), MEDIA_TYPE)
        self.code = code


async def _reraise(request: Request, error: Exception) -> NoReturn:
    raise error


# In place of FastAPI's own, so that every error reaches the gateway, which logs it and sends its problem document.
EXCEPTION_HANDLERS: dict[Any, Any] = {HTTPException: _reraise, RequestValidationError: _reraise}


def problem_for(error: Exception) -> ProblemReply:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        error = InvalidInput(f"{first['loc'][-1]}: {first['msg']}")
    if isinstance(error, NextpickError):
        return ProblemReply(error.status, error.code, str(error), question=error.question)
    if isinstance(error, HTTPException):
        return ProblemReply(error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail, error.headers)
    return ProblemReply(500, "internal_error", "the server met an unexpected error: its log has it under X-Request-ID")
