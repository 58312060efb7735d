"""Reading a JSON body within the limits on its size and its shape."""

import numpy as np
from starlette.requests import ClientDisconnect, Request

from app.errors import InvalidInput, TooLarge

MAX_BODY_BYTES = 16 << 20
MAX_ROWS = 50_000
# Parsed, a value takes up to forty times its bytes and a refused field a hundred times, so these are counted first.
MAX_VALUES = 2_000_000
MAX_CONTAINERS = 4 * MAX_ROWS
MAX_FIELDS = 4 * MAX_ROWS  # within one outermost object

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"{}[,:'))
_ADVICE = "send it in parts, or import it as a file"


class Malformed(InvalidInput):
    status = 400
    code = "malformed_request"


async def read_body(request: Request) -> bytes:
    """Return the whole body, or raise if it is cut short or past a limit."""
    size, chunks = int(request.headers.get("content-length", 0)), []
    if size <= MAX_BODY_BYTES:
        size = 0
        try:
            async for chunk in request.stream():
                chunks.append(chunk)
                if (size := size + len(chunk)) > MAX_BODY_BYTES:
                    break
        except ClientDisconnect:
            raise Malformed("the connection closed before the body was whole") from None
    if size > MAX_BODY_BYTES:
        raise TooLarge(f"the body is over {MAX_BODY_BYTES >> 20} MiB: {_ADVICE}")
    body = b"".join(chunks)
    if size > MAX_CONTAINERS:
        _check_shape(body)
    return body


def _check_shape(body: bytes) -> None:
    """Count a JSON text's arrays, objects, values and fields without parsing it, and refuse too many."""
    if b"\\" in body:
        body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(body.translate(None, _NOT_STRUCTURE), np.uint8)
    marks = marks[~np.logical_xor.accumulate(marks == ord('"'))]  # those outside strings

    def count(mark: str) -> int:
        return int(np.count_nonzero(marks == ord(mark)))

    if count("{") + count("[") > MAX_CONTAINERS:
        raise TooLarge(f"the body has over {MAX_CONTAINERS} arrays and objects, for {MAX_ROWS} rows at most: {_ADVICE}")
    if count(",") >= MAX_VALUES:
        raise TooLarge(f"the body has over {MAX_VALUES} values, for {MAX_ROWS} rows at most: {_ADVICE}")
    if count(":") > MAX_FIELDS:
        opens, closes, fields = (np.flatnonzero(marks == ord(mark))[:MAX_VALUES] for mark in "{}:")
        outermost = opens[closes.searchsorted(opens) == np.arange(len(opens))]
        if np.diff(fields.searchsorted(outermost), append=count(":")).max(initial=0) > MAX_FIELDS:
            raise TooLarge(f"an object in the body holds over {MAX_FIELDS} fields: {_ADVICE}")
