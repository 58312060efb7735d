"""JSON Lines, and JSON arrays of objects. Neither is ever held whole."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import orjson
import polars as pl

from app.files.formats.source import LONGEST_ROW, Text
from app.files.formats.table import FAULT, LINE, Record, Table, trimmed
from app.files.parsing.column_mapping import ColumnMapping
from app.files.parsing.report import ReadReport, unreadable

STARTS_AS_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]])')

_ARRAY = re.compile(r'\s*(\{\s*"[^"]*"\s*:\s*)?\[(?=\s*\{)|\s*\[')  # bare, or under one key as in {"ratings": […]}
_GAP = re.compile(r"[\s,]*")
_MAX_KEYS = 2000

Batch = tuple[list[int], list[Any]]  # lines, and what each holds: an object, or else the cause of its fault


class Objects(Table):
    typed = True

    def __init__(self, text: Text, column_mapping: ColumnMapping, report: ReadReport) -> None:
        self._text, self._column_mapping = text, column_mapping
        start = next(text.blocks())
        self._array = _ARRAY.match(start)
        self._by_line = not self._array and isinstance(_parse_line(start.lstrip().partition("\n")[0]), dict)
        self._keys: dict[str, None] = {}
        self._fields: dict[str, str] = {}
        report.note(f"{'JSON Lines' if self._by_line else 'JSON'} in {text.encoding}.")

    def frames(self) -> Iterator[pl.DataFrame]:
        for lines, faults, objects in self._batches():
            cells = {name: _as_text([each.get(key) for each in objects]) for key, name in self._fields.items()}
            yield pl.DataFrame({LINE: lines, FAULT: pl.Series(faults, dtype=pl.String), **cells})

    def records(self) -> Iterator[Record]:
        for lines, faults, objects in self._batches():
            for line, fault, each in zip(lines, faults, objects, strict=True):
                yield Record(line, fault, {self._fields[key]: each[key] for key in each if key in self._fields})

    def _batches(self) -> Iterator[tuple[list[int], list[str | None], list[dict[str, Any]]]]:
        for lines, values in self._lines() if self._by_line else self._stream():
            objects = [value if type(value) is dict else {} for value in values]
            keys = self._keys | dict.fromkeys(chain.from_iterable(objects))
            if len(keys) > _MAX_KEYS:
                raise unreadable(f"the objects have more than {_MAX_KEYS} different keys")
            if len(keys) > len(self._keys):  # an optional key may first appear late
                names, self._keys = list(keys), keys
                self._fields = {names[at]: name for at, name in self._column_mapping.assign(names).items()}
            if lines:
                yield lines, [None if type(value) is dict else value for value in values], objects

    def _lines(self) -> Iterator[Batch]:
        first = 1
        for block in self._text.whole_lines():
            texts = (block.replace("\r\n", "\n").replace("\r", "\n") if "\r" in block else block).split("\n")[:-1]
            lines = [line for line, text in enumerate(texts, first) if text and not text.isspace()]
            yield lines, [_parse_line(texts[line - first]) for line in lines]
            first += len(texts)

    def _stream(self) -> Iterator[Batch]:
        """Decode JSON values one at a time, with the standard library's decoder, which can stop after a value."""
        decode, text, line = json.JSONDecoder().raw_decode, "", 1
        at = self._array.end() if self._array else 0
        for block in chain(self._text.blocks(), [None]):
            text, counted = text + (block or ""), 0
            batch: Batch = [], []
            while (at := _GAP.match(text, at).end()) < len(text) and text[at] != "]":  # type: ignore[union-attr]
                line, counted = line + text.count("\n", counted, at), at
                try:
                    value, at = decode(text, at)
                except (ValueError, RecursionError) as error:
                    if block is None or len(text) - at > LONGEST_ROW:
                        cause = getattr(error, "msg", "it is too deep or too long")
                        raise unreadable(f"the object from line {line} on is not valid JSON: {cause}") from None
                    break  # it may go on in the next block
                batch[0].append(line)
                batch[1].append(value if type(value) is dict else "is not a JSON object")
            yield batch
            line, text, at = line + text.count("\n", counted, at), text[at:], 0
            if text.startswith("]") and text[1:].strip(" \t\r\n}"):
                raise unreadable(f"line {line}: more follows the array; import a file that holds the array alone")
        if self._array and not text:
            raise unreadable("the JSON array never closes: the file is cut short")


def _parse_line(text: str) -> dict[str, Any] | str:
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        return f"is not valid JSON: {error.msg}"
    return value if type(value) is dict else "is not a JSON object"


def whole(value: Any) -> Any:
    """Return a float that is exactly a whole number as an int, and any other value as it is."""
    return int(value) if type(value) is float and value.is_integer() and abs(value) < 2**53 else value


def _as_text(values: list[Any]) -> pl.Series:
    """Return values as cells' text. One that no cell could hold gets a leading NUL, which every field refuses."""
    if not set(map(type, values)) <= {str, type(None)}:
        values = [value if value is None or type(value) is str else _spelt(value) for value in values]
    return trimmed(pl.Series(values, dtype=pl.String))


def _spelt(value: Any) -> str | None:
    if type(value) is int or (type(value) is float and abs(value) < 2**53):
        return str(whole(value))
    return None if value != value else f"\0{value}"
