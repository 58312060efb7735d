"""Log output, the same in every process: a JSON object a line, or plain lines on a terminal."""

import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

request_id: ContextVar[bytes] = ContextVar("request_id", default=b"")
"""Set while a request is answered, so that whatever is logged on its behalf names it."""


def _fields(record: logging.LogRecord) -> dict[str, object]:
    """Return what a caller passed as `extra={"fields": …}`, and the request's id."""
    current = request_id.get()
    return {**getattr(record, "fields", {}), **({"request_id": current.decode()} if current else {})}


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")[:-6] + "Z",
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _encodable(record.getMessage()),
            "pid": record.process,
            **_fields(record),
        }
        if record.exc_info:
            line["traceback"] = _encodable(self.formatException(record.exc_info))
        return orjson.dumps(line).decode()


class PlainLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        words = [self.formatTime(record, "%H:%M:%S"), record.levelname, record.getMessage()]
        line = _printable(" ".join(words + [f"{name}={value}" for name, value in _fields(record).items()]))
        trace = self.formatException(record.exc_info).split("\n") if record.exc_info else []
        return "\n    ".join([line, *map(_printable, trace)])


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _printable(text: str) -> str:
    """Escape control characters, so that text from outside cannot start a line or drive the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(PlainLines() if sys.stderr.isatty() else JsonLines())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("nextpick").setLevel(logging.INFO)
