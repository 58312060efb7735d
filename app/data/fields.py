"""The rules for ids, times, weights and text, shared by requests and files."""

import re
import time
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import Field, PlainValidator, WithJsonSchema

MAX_ID_BYTES = 256
PLAIN_ID = f"^[0-9A-Za-z_-]{{1,{MAX_ID_BYTES}}}$"  # `parse_id` takes all of these
MAX_TEXT_BYTES = 64 * 1024
MAX_MEMBERS = 256  # of an attribute that is a list
MIN_WEIGHT, MAX_WEIGHT = 0, 1e9
MAX_MONEY = 1e15  # either way from zero
MILLISECONDS_FROM = 1e11  # an epoch time this large cannot be seconds
EARLIEST = -2_208_988_800_000  # 1900, in the epoch milliseconds that every stored time uses
DAY = 86_400_000
TOO_EARLY, TOO_LATE = "is before 1900", "is more than a day ahead"

ScalarValue = str | int | float | bool
AttributeValue = ScalarValue | list[ScalarValue]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]+)?")


def now() -> int:
    return time.time_ns() // 1_000_000


_STARTED = now()


def latest() -> int:
    """Return the latest time that anything can be said to have happened, allowing for clocks and zones."""
    return now() + DAY


def iso(milliseconds: int) -> str:
    moment = _EPOCH + milliseconds * _MILLISECOND
    return moment.isoformat(timespec="milliseconds" if milliseconds % 1000 else "seconds")[:-6] + "Z"


def iso_or_none(milliseconds: int | None) -> str | None:
    return None if milliseconds is None else iso(milliseconds)


def iso_day(day: int) -> str:
    """Return the date of a day counted from 1970."""
    return (_EPOCH + timedelta(days=day)).date().isoformat()


def parse_id(value: object) -> str:
    if type(value) is not str:
        if type(value) is not int:
            raise ValueError("must be text or a whole number")
        value = str(value)
    if value.isalnum() and len(value) <= MAX_ID_BYTES // 4:
        return value
    if _CONTROL.search(value):
        raise ValueError("must not hold control characters")
    if not 0 < len(value.encode()) <= MAX_ID_BYTES:
        raise ValueError(f"must be 1 to {MAX_ID_BYTES} bytes long")
    if value != value.strip():
        raise ValueError("must not begin or end with a space")
    if value in (".", ".."):
        raise ValueError("must not be '.' or '..'")
    return value


def parse_list_id(value: object) -> str | None:
    """Return the id, or None for what cannot be one: it has been through a browser, and must not cost its event."""
    try:
        return parse_id(value)
    except ValueError:
        return None


def parse_moment(value: object) -> int:
    """Return ISO 8601 text or an epoch number as epoch milliseconds."""
    if type(value) is str and _NUMBER.fullmatch(value):
        value = float(value)
    if (type(value) is int or type(value) is float) and -1e15 < value < 1e15:
        moment = round(value if value >= MILLISECONDS_FROM else value * 1000)
    else:
        try:
            parsed = datetime.fromisoformat(value)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            raise ValueError("must be an ISO 8601 time, or epoch seconds or milliseconds") from None
        moment = ((parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)) - _EPOCH) // _MILLISECOND
    if moment < EARLIEST:
        raise ValueError(TOO_EARLY)
    return moment


def parse_time(value: object) -> int:
    moment = parse_moment(value)
    if moment > _STARTED and moment > latest():  # the first test spares most rows a look at the clock
        raise ValueError(TOO_LATE)
    return moment


def parse_text(value: object) -> str:
    if type(value) is not str:
        raise ValueError("must be text")
    if "\0" in value:
        raise ValueError("must not hold the NUL character")
    if len(value.encode()) > MAX_TEXT_BYTES:
        raise ValueError(f"must be at most {MAX_TEXT_BYTES // 1024} KiB")
    return value


def parse_scalar(value: object) -> ScalarValue:
    if type(value) is bool:
        return value
    if type(value) is int or type(value) is float:
        if not abs(value) < 2**63:
            raise ValueError("must be a finite number below 2^63")
        return value
    if type(value) is not str:
        raise ValueError("must be text, a number, true or false")
    return parse_text(value)


def parse_attribute(value: object) -> AttributeValue:
    """Check an attribute's value: a scalar, or a list of them."""
    if type(value) is not list:
        if not isinstance(value, ScalarValue):
            raise ValueError("must be text, a number, true or false, or a list of those")
        return parse_scalar(value)
    if len(value) > MAX_MEMBERS:
        raise ValueError(f"must have at most {MAX_MEMBERS} members")
    try:
        return list(map(parse_scalar, value))
    except ValueError as error:
        raise ValueError(f"each member {error}") from None


_ID_TEXT = {"type": "string", "minLength": 1, "maxLength": MAX_ID_BYTES}
TIME_SCHEMA = {
    "anyOf": [{"type": "string"}, {"type": "number"}],
    "description": "ISO 8601 (UTC unless it names a zone), epoch seconds or epoch milliseconds.",
}

Id = Annotated[str, PlainValidator(parse_id), WithJsonSchema({"anyOf": [_ID_TEXT, {"type": "integer"}]})]
Label = Annotated[str, PlainValidator(parse_id), WithJsonSchema(_ID_TEXT)]  # an id where only text can stand
ListId = Annotated[
    str | None,
    PlainValidator(parse_list_id),
    WithJsonSchema({"description": "The `list_id` of the list that led to this event. A bad one is ignored."}),
]
Time = Annotated[int, PlainValidator(parse_time), WithJsonSchema(TIME_SCHEMA)]
Moment = Annotated[int, PlainValidator(parse_moment), WithJsonSchema(TIME_SCHEMA)]  # may lie in the future
Text = Annotated[str, PlainValidator(parse_text, json_schema_input_type=str)]
Scalar = Annotated[ScalarValue, PlainValidator(parse_scalar, json_schema_input_type=str | float | bool)]
Attribute = Annotated[
    AttributeValue,
    PlainValidator(parse_attribute, json_schema_input_type=str | float | bool | list[str | float | bool]),
]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Money = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=-MAX_MONEY, le=MAX_MONEY)]
Weight = Annotated[float, Field(strict=True, allow_inf_nan=False, gt=MIN_WEIGHT, le=MAX_WEIGHT)]
