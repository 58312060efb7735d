"""JSON Lines, and JSON arrays of objects. Neither is ever held whole."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import orjson
import polars as pl

from app.files.formats.source import LONGEST_ROW, Text
from app.files.formats.table import FAULT, LINE, SAMPLE_ROWS, Cells, Table, trimmed
from app.files.parsing.column_mapping import ColumnMapping
from app.files.parsing.lists import from_python
from app.files.parsing.names import outside_lines, recognise
from app.files.parsing.report import ReadReport, unreadable

_COMMENTS = r"(?:\s*(?:#|//)[^\r\n]*+)*+\s*"  # above the data
STARTS_AS_JSON = re.compile(_COMMENTS + r"""(\{\s*["'}]|\[\s*[{\]])""")

# An array is bare, or under one key as in {"ratings": […]}.
_ARRAY = re.compile(_COMMENTS + r'(?:\{\s*"[^"]*"\s*:\s*\[(?=\s*\{)|\[)')
_GAP = re.compile(r"[\s,]*")
_MAX_KEYS = 2000
_OF_THE_PRODUCT = {"item_id", "unit_price", "quantity"}

Batch = tuple[list[int], list[Any]]  # lines, and what each holds: an object, or else the cause of its fault


class Objects(Table):
    typed = True

    def __init__(self, text: Text, column_mapping: ColumnMapping, report: ReadReport) -> None:
        self._text, self._column_mapping = text, column_mapping
        start = next(text.blocks())
        comments = re.match(_COMMENTS, start)[0]  # type: ignore[index]
        first, _, rest = start[len(comments) :].replace("\r", "\n").partition("\n")
        is_line = isinstance(_parse_line(first), dict)
        self._array = None if is_line and rest.strip() else _ARRAY.match(start)
        self._by_line = is_line and not self._array
        self._start, self._first_line = len(comments), len(re.findall(r"\r\n?|\n", comments)) + 1
        self._keys: dict[str, None] = {}
        self._sample: list[dict[str, Any]] = []
        self._fields: dict[str, str] = {}  # each field's key
        report.note(f"{'JSON Lines' if self._by_line else 'JSON'} in {text.encoding}.")
        if comments.strip():
            report.note(f"Passed over the comment above line {self._first_line}.")

    def frames(self) -> Iterator[pl.DataFrame]:
        for lines, faults, columns in self.batches():
            cells = {name: _as_text(values) for name, values in columns.items()}
            yield pl.DataFrame({LINE: lines, FAULT: pl.Series(faults, dtype=pl.String), **cells})

    def batches(self) -> Iterator[Cells]:
        for lines, values in self._lines() if self._by_line else self._stream():
            objects = [value if type(value) is dict else {} for value in values]
            keys = dict.fromkeys(chain.from_iterable(objects))
            opened = [key for key in keys if self._column_mapping.opens(key)]
            if any(type(each.get(key)) in (dict, list) for key in opened for each in objects):
                rows = [(at, row) for at, each in enumerate(objects) for row in self._flattened(each)]
                lines, values = ([column[at] for at, _ in rows] for column in (lines, values))
                objects = [row for _, row in rows]
                keys = dict.fromkeys(chain.from_iterable(objects))
            if not self._column_mapping.keeps_extras:
                _share_products(objects, self._keys | keys)
            if new := [key for key in keys if key not in self._keys]:  # an optional key may first appear late
                self._assign(new, objects)
            if lines:
                columns = {name: [each.get(key) for each in objects] for name, key in self._fields.items()}
                yield Cells(lines, [None if type(value) is dict else value for value in values], columns)

    def _assign(self, new_keys: list[str], objects: list[dict[str, Any]]) -> None:
        self._keys |= dict.fromkeys(new_keys)
        if len(self._keys) > _MAX_KEYS:
            raise unreadable(f"the objects have more than {_MAX_KEYS} different keys")
        self._sample = self._sample or objects[:SAMPLE_ROWS]
        for key in new_keys:
            if len(self._sample) < 2 * SAMPLE_ROWS and not any(key in each for each in self._sample):
                self._sample.append(next(each for each in objects if key in each))
        names = list(self._keys)
        rows = [["" if (value := each.get(key)) is None else str(value) for key in names] for each in self._sample]
        self._fields = {name: names[at] for name, at in self._column_mapping.assign(names, rows).items()}

    def _flattened(self, record: dict[str, Any], prefix: str = "") -> list[dict[str, Any]]:
        """Return the record with nested fields as `key.field`, once for each record in its first list of them."""
        rows: list[dict[str, Any]] = [{}]
        for key, value in record.items():
            name, is_list = prefix + key, type(value) is list
            inner = value if is_list and len(rows) == 1 else [value]
            if inner and all(type(each) is dict for each in inner) and self._column_mapping.opens(name, is_list):
                parts = [part for each in inner for part in self._flattened(each, f"{name}.")]
                rows = [row | part for row in rows for part in (parts if len(rows) == 1 else parts[:1])]
            else:
                for row in rows:
                    row[name] = value
        return rows

    def _lines(self) -> Iterator[Batch]:
        first = 1
        for block in self._text.whole_lines():
            texts = (block.replace("\r\n", "\n").replace("\r", "\n") if "\r" in block else block).split("\n")[:-1]
            lines = [line for line, text in enumerate(texts, first) if text.strip() and line >= self._first_line]
            yield lines, [_parse_line(texts[line - first]) for line in lines]
            first += len(texts)

    def _stream(self) -> Iterator[Batch]:
        """Decode JSON values one at a time, with the standard library's decoder, which can stop after a value."""
        decode, text, line = json.JSONDecoder().raw_decode, "", 1
        at = self._array.end() if self._array else self._start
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


def _share_products(objects: list[dict[str, Any]], keys: dict[str, None]) -> None:
    """Where some events have one product and others a list of them, give each its product under both keys."""
    for inner in keys:
        outer = outside_lines(inner)
        if outer != inner and outer in keys and recognise("events", [inner]).keys() & _OF_THE_PRODUCT:
            for each in objects:
                each.setdefault(inner, each.get(outer))
                each.setdefault(outer, each[inner])


def _parse_line(text: str) -> dict[str, Any] | str:
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        with suppress(ValueError):  # some programs print each record as a Python dict
            if text.startswith("{'") and type(value := from_python(text)) is dict:
                return value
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
    if type(value) is dict and len(value) == 1 and (key := next(iter(value))).startswith("$"):
        return inner if type(inner := value[key]) is str else _spelt(inner)  # Extended JSON, as in {"$oid": "…"}
    if type(value) is int or (type(value) is float and abs(value) < 2**53):
        return str(whole(value))
    return None if value is None or value != value else f"\0{value}"
