"""Writing and searching the descriptions of items and users."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import JSON, BigInteger, ColumnElement, Table, literal, or_, true

from app.store.engine.transaction import Write, dump_json


def revise(
    transaction: Write, table: Table, blank: Mapping[str, Any], numbers: list[int], changes: Sequence[Mapping[str, Any]]
) -> None:
    """Give each numbered row the fields of its change, in order. `blank` names the fields and their empty values.

    A row that ends as it began is not written, and so does not enter the change log.
    """
    key = "item_id" if "item_id" in table.c else "user_id"
    is_json = {name: isinstance(table.c[name].type, JSON) for name in blank}
    selected = ", ".join(f"CAST({name} AS TEXT)" if is_json[name] else name for name in blank)
    stored, ids = {}, {}
    for number, id_, *values in transaction.sql(
        f"SELECT number, {key}, {selected} FROM {table.name} WHERE number IN ?", numbers
    ):
        ids[number] = id_
        stored[number] = {
            name: bool(value) if type(blank[name]) is bool else value for name, value in zip(blank, values, strict=True)
        }
    revised = {number: dict(row) for number, row in stored.items()}
    for number, change in zip(numbers, changes, strict=True):
        for name in blank.keys() & change.keys():
            value = change[name]
            revised[number][name] = (dump_json(value) if value else None) if is_json[name] else value
    if differing := [number for number in revised if revised[number] != stored[number]]:
        columns: dict[str, list[Any]] = {name: [revised[number][name] for number in differing] for name in blank}
        columns["changed"] = [transaction.mark_changed()] * len(differing)
        assignments = ", ".join(f"{name} = excluded.{name}" for name in columns)
        columns |= {"number": differing, key: [ids[number] for number in differing]}
        transaction.insert(table, columns, f"ON CONFLICT (number) DO UPDATE SET {assignments}")


def mentioning(search: str, *columns: ColumnElement[str]) -> ColumnElement[bool]:
    """True where one of the columns holds that text, in any case."""
    return or_(*(column.icontains(search, autoescape=True) for column in columns)) if search else true()


def beyond(number: ColumnElement[int], cursor: int) -> ColumnElement[bool]:
    """A cursor comes from outside, and may not fit the column's type."""
    return number > literal(cursor, BigInteger)
