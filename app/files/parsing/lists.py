"""Cells that hold lists, as JSON, Python, R and PostgreSQL write them."""

import ast
import csv
import re
import warnings
from contextlib import suppress
from typing import Any

import orjson

LOOKS_LIKE_LIST = r"(?s)^(\[.*\]|\{.*\}|c\(.*\)|\('.*',?\))$"

_QUOTED = r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\""""
_ALL_QUOTED = re.compile(rf"(?:\s*(?:{_QUOTED})\s*(?:,|(?<=\s)|$))+")
_LONGEST_LITERAL = 1 << 20  # its syntax tree takes hundreds of times as much memory
_LABELS = "name", "title", "label"


def parse_list(cell: str, bare: bool = True) -> list[Any] | None:
    """Return the members of a list that is written as text, or None if it is none. `bare` allows `[a, b]`."""
    if not cell.endswith(("]", "}", ")")) or not re.match(LOOKS_LIKE_LIST, cell):
        return None
    inner = cell.removeprefix("c")[1:-1].strip()
    if not inner:
        return []
    with suppress(orjson.JSONDecodeError):
        return members(orjson.loads(cell))
    if _ALL_QUOTED.fullmatch(inner):  # NumPy puts no commas between them
        return [re.sub(r"\\(['\"\\])", r"\1", single or double) for single, double in re.findall(_QUOTED, inner)]
    if inner[0] in "'{[" or inner.startswith("u'"):
        with suppress(ValueError):
            return members(from_python(cell))
    elif bare:
        with suppress(csv.Error):
            entries = next(csv.reader([inner], escapechar="\\", skipinitialspace=True))
            return [entry.strip() for entry in entries if entry != "NULL"]
    return None


def from_python(text: str) -> Any:
    """Return the value that Python printed as that text, in JSON's types. Raises ValueError if there is none."""
    if len(text) <= _LONGEST_LITERAL:
        with suppress(TypeError, SyntaxError, MemoryError, RecursionError), warnings.catch_warnings(action="ignore"):
            return orjson.loads(orjson.dumps(ast.literal_eval(text)))
    raise ValueError("is not a Python literal")


def members(value: Any, depth: int = 0) -> list[Any] | None:
    """Return nested lists as one, with each record's name in its place. Returns None if a record has no name."""
    if isinstance(value, dict):
        value = next((value[label] for label in _LABELS if label in value), value)
    if not isinstance(value, list):
        return [] if value is None else [value] if isinstance(value, str | int | float) else None
    inner = [members(each, depth + 1) if depth < 4 else None for each in value]
    return None if None in inner else [member for each in inner for member in each or ()]
