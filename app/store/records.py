"""Writing and searching the descriptions of items and users."""

from collections.abc import Mapping, Sequence
from functools import cache
from operator import itemgetter
from typing import Any, Literal

import orjson

from app.store import revisions, text_embeddings
from app.store.engine import schema
from app.store.engine.transaction import Write, dump_json
from app.store.numbering import item_numbers, user_numbers
from app.store.revisions import ATTRIBUTE

Kind = Literal["items", "users"]
Record = dict[str, Any]

KEY = {"items": "item_id", "users": "user_id"}
BLANK: dict[Kind, Record] = {
    "items": {"title": None, "text": None, "categories": [], "attributes": {}, "available": True, "deleted": False}
    | {"embedding": None},
    "users": {"attributes": {}, "ignored": False},
}
_JSON = "categories", "attributes", "embedding"


def revise(transaction: Write, kind: Kind, rows: Sequence[Mapping[str, Any]], import_number: int | None = None) -> int:
    """Set the fields that each row gives, in order, and return how many records changed.

    A row's `more_attributes` join those that the record has. A record that ends as it began is not written, and so
    does not enter the change log.
    """
    assign = item_numbers if kind == "items" else user_numbers
    numbers = assign(transaction, [row[KEY[kind]] for row in rows], import_number)
    stored = _read(transaction, kind, numbers)
    revised: dict[int, Record] = {}
    for number, row in zip(numbers, rows, strict=True):
        revised[number] = record = {**(revised.get(number) or stored[number]), **row}
        del record[KEY[kind]]
        if "more_attributes" in record:
            record["attributes"] = record["attributes"] | record.pop("more_attributes")
    differing = _write(transaction, kind, stored, revised)

    histories = revisions.of_records(transaction, kind, numbers)
    named_by_import = [number for number, record in stored.items() if record["import_number"]]
    tracked = set(histories)
    if import_number:
        undoable = {number for (number,) in transaction.sql("SELECT number FROM imports")}
        tracked.update(differing, (number for number in named_by_import if stored[number]["import_number"] in undoable))
    elif named_by_import:
        transaction.sql(f"UPDATE {kind} SET import_number = NULL WHERE number IN ?", named_by_import)
    earlier: dict[int, Record] = {}
    for number, row in zip(numbers, rows, strict=True):
        if number in tracked:
            fields = _fields_set(stored[number], row)
            earlier[number] = earlier[number] | fields if number in earlier else fields
    revisions.record(transaction, kind, earlier, histories, import_number)
    created = (number for number in named_by_import if stored[number]["import_number"] == import_number)
    return len({*differing, *created})


def take_back(transaction: Write, kind: Kind, numbers: list[int], import_number: int) -> None:
    """Put back the fields of those records that an import set, except those that a later write has set again."""
    stored, revised = _read(transaction, kind, numbers), {}
    for number, fields in revisions.take_back(transaction, kind, numbers, import_number).items():
        earlier = {name.removeprefix(ATTRIBUTE): fields.pop(name) for name in list(fields) if ATTRIBUTE in name}
        attributes = stored[number]["attributes"] | earlier
        fields["attributes"] = {name: value for name, value in attributes.items() if value is not None}
        revised[number] = stored[number] | fields
    _write(transaction, kind, stored, revised)


def remove(transaction: Write, kind: Kind, numbers: list[int]) -> None:
    """Leave only the records' numbers, never to be used again: if an id returns, it is new to every model version."""
    cleared = "ignored = false, only_added_after = NULL"
    if kind == "items":
        cleared = "title = NULL, text = NULL, categories = NULL, embedding = NULL, deleted = true"
        text_embeddings.drop(transaction, numbers)
    transaction.sql(
        f"""UPDATE {kind} SET {KEY[kind]} = NULL, attributes = NULL, import_number = NULL, {cleared}, changed = ?
        WHERE number IN ?""",
        transaction.mark_changed(),
        numbers,
    )
    transaction.sql("DELETE FROM revisions WHERE kind = ? AND record_number IN ?", kind, numbers)


def _fields_set(record: Record, row: Mapping[str, Any]) -> Record:
    """Return the record's values of the fields that the row sets, in the form of a revision."""
    fields = {name: record[name] for name in row if name in record}
    names = row.get("more_attributes", ())
    if "attributes" in row:
        fields["attributes"] = None
        names = [*names, *record["attributes"], *row["attributes"]]
    for name in names:
        fields[ATTRIBUTE + name] = record["attributes"].get(name)
    return fields


def _read(transaction: Write, kind: Kind, numbers: list[int]) -> dict[int, Record]:
    """Return those records. Equal ones, such as all that nothing has described yet, are one object."""
    blank = BLANK[kind]

    @cache
    def record_of(stored: tuple[Any, ...]) -> Record:
        record = {**blank, "import_number": stored[0]}
        for name, value in zip(blank, stored[1:], strict=True):
            if value is not None:
                record[name] = orjson.loads(value) if name in _JSON else value if type(value) is str else bool(value)
        return record

    selected = ", ".join(f"CAST({name} AS TEXT)" if name in _JSON else name for name in blank)
    rows = transaction.sql(f"SELECT number, import_number, {selected} FROM {kind} WHERE number IN ?", numbers)
    return {row[0]: record_of(row[1:]) for row in rows}


def _write(transaction: Write, kind: Kind, stored: Mapping[int, Record], revised: Mapping[int, Record]) -> list[int]:
    """Store the revised records that differ, and return their numbers. They compare as JSON, where 1 is not true."""
    differing = [
        number
        for number, record in revised.items()
        if record != stored[number] or orjson.dumps(record) != orjson.dumps(stored[number])
    ]
    if differing:
        written = [revised[number] for number in differing]
        columns = {name: list(map(itemgetter(name), written)) for name in BLANK[kind]}
        for name in columns.keys() & _JSON:
            columns[name] = [dump_json(value) if value else None for value in columns[name]]
        columns["changed"] = [transaction.mark_changed()] * len(differing)
        assignments = ", ".join(f"{name} = excluded.{name}" for name in columns)
        overwrite = f"ON CONFLICT (number) DO UPDATE SET {assignments}"
        transaction.insert(schema.metadata.tables[kind], columns | {"number": differing}, overwrite)
    if kind == "items":
        read = itemgetter(*text_embeddings.READ_FIELDS)
        text_embeddings.drop(transaction, [each for each in differing if read(revised[each]) != read(stored[each])])
    return differing
