import json
import logging
import sys
from contextvars import copy_context

from app import logs

HOSTILE = 'one\n{"level": "error"}\r\x1b[2J\u2028\udc80'


def failure():
    try:
        raise ValueError(HOSTILE)
    except ValueError:
        return logging.LogRecord("nextpick.test", logging.ERROR, "", 0, "met %s", (HOSTILE,), sys.exc_info())


def test_a_record_is_one_line_of_json_that_names_its_request():
    context = copy_context()
    context.run(logs.request_id.set, b"abc-1")
    line = context.run(logs.JsonLines().format, failure())
    assert "\n" not in line and "\r" not in line and "\x1b" not in line
    record = json.loads(line)
    assert (record["level"], record["logger"], record["request_id"]) == ("error", "nextpick.test", "abc-1")
    assert record["message"].startswith('met one\n{"level"') and "ValueError" in record["traceback"]


def test_text_from_outside_cannot_forge_a_line_or_drive_a_terminal():
    first, *rest = logs.PlainLines().format(failure()).splitlines()
    assert first.endswith(r'ERROR met one\n{"level": "error"}\r\x1b[2J\u2028\udc80')
    assert rest and all(line.startswith("    ") and line.isprintable() for line in rest)
