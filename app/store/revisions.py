"""What the fields of an item or user held before a write, from the time that an import first set them.

A revision maps each field that its write set to the value before. An attribute is the field `attributes.NAME`, None
if it was absent, and the field `attributes` marks a write that replaced them all.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import orjson

from app.store.engine import schema
from app.store.engine.transaction import Read, Write, dump_json

ATTRIBUTE = "attributes."


class Revision(NamedTuple):
    record_number: int
    position: int
    import_number: int | None  # None for requests
    earlier: dict[str, Any]


def of_records(transaction: Read, kind: str, numbers: list[int]) -> dict[int, list[Revision]]:
    """Return the revisions, oldest first, of those records that have any."""
    query = """SELECT record_number, position, import_number, earlier FROM revisions
        WHERE kind = ? AND record_number IN ? ORDER BY record_number, position"""
    found = defaultdict(list)
    for number, position, import_number, earlier in transaction.sql(query, kind, numbers):
        found[number].append(Revision(number, position, import_number, orjson.loads(earlier)))
    return dict(found)


def record(
    transaction: Write,
    kind: str,
    earlier: Mapping[int, dict[str, Any]],
    histories: Mapping[int, list[Revision]],
    import_number: int | None,
) -> None:
    """Add a revision to each record in `earlier`. Successive writes by requests, or by one import, share one."""
    revisions = []
    for number, fields in earlier.items():
        last = histories[number][-1] if number in histories else None
        if not last or last.import_number != import_number:
            revisions.append(Revision(number, last.position + 1 if last else 0, import_number, fields))
        elif fields.keys() - last.earlier.keys():
            revisions.append(last._replace(earlier=fields | last.earlier))
    _put(transaction, kind, revisions)


def take_back(transaction: Write, kind: str, numbers: list[int], import_number: int) -> dict[int, dict[str, Any]]:
    """Remove an import's revisions of those records, and return the earlier fields that no later write has set."""
    restored, amended = {}, []
    for number, history in of_records(transaction, kind, numbers).items():
        fields: dict[str, Any] = {}
        for revision in history:
            if revision.import_number == import_number:
                fields = revision.earlier | fields
            elif later := [name for name in fields if _sets(revision, name)]:
                # If that write is undone too, it is to restore what was there before this import.
                amended.append(revision._replace(earlier=revision.earlier | {name: fields.pop(name) for name in later}))
        restored[number] = fields
    _put(transaction, kind, amended)
    statement = "DELETE FROM revisions WHERE kind = ? AND record_number IN ? AND import_number = ?"
    transaction.sql(statement, kind, numbers, import_number)
    return restored


def _sets(revision: Revision, name: str) -> bool:
    return name in revision.earlier or (name.startswith(ATTRIBUTE) and "attributes" in revision.earlier)


def _put(transaction: Write, kind: str, revisions: Sequence[Revision]) -> None:
    if revisions:
        columns: dict[str, Sequence[Any]] = dict(zip(Revision._fields, zip(*revisions, strict=True), strict=True))
        columns["earlier"] = list(map(dump_json, columns["earlier"]))
        columns |= {"kind": [kind] * len(revisions), "kept": [transaction.now] * len(revisions)}
        overwrite = "ON CONFLICT (kind, record_number, position) DO UPDATE SET earlier = excluded.earlier"
        transaction.insert(schema.revisions, columns, overwrite)
