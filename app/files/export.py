"""The store's rows as a file. The kinds that can be imported come back unchanged."""

from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

import orjson

from app.files.destination import destination
from app.files.options import EXPORTED, ExportKind, Format
from app.files.writer import write_table
from app.store import experiments
from app.store.engine.database import Database
from app.store.engine.transaction import Read
from app.store.feeds import tables


def export(database: Database, kind: ExportKind, format: Format, output: Path | None) -> None:
    """Write every row of one kind, as one consistent view however long the writing takes."""
    types = EXPORTED[kind]
    # If the output breaks, as under `| head`, the batches' cursor must be closed before its connection is.
    with database.reading() as transaction, closing(_batches(transaction, kind)) as batches:
        if format == "jsonl" and "attributes" in types:
            with destination(output) as file:
                file.writelines(map(_nested, batches))
        else:
            # A column has one type and attributes have several, so in a table they stand as JSON text.
            flat = {name: str if type_ in (list, dict) else type_ for name, type_ in types.items()}
            write_table(batches, flat, format, output)


def _batches(transaction: Read, kind: ExportKind) -> Generator[dict[str, Any], None, None]:
    for columns in tables.exported(transaction, kind):
        batch: dict[str, Any] = dict(zip(EXPORTED[kind], columns, strict=True))
        if kind == "events":  # as text, since a spreadsheet would round so long a number
            batch["repeat_mark"] = [None if mark is None else f"m{mark:x}" for mark in batch["repeat_mark"]]
        if kind == "exposures":
            arms = {each.name: each.arm_names for each, _ in experiments.get_all(transaction)}
            batch["arm"] = [arms[name][arm] for name, arm in zip(batch["experiment"], batch["arm"], strict=True)]
        for name in (name for name, type_ in EXPORTED[kind].items() if type_ is bool):  # SQLite gives numbers
            batch[name] = [None if flag is None else bool(flag) for flag in batch[name]]
        yield batch


def _nested(batch: dict[str, Any]) -> bytes:
    for name, empty in (("categories", "[]"), ("attributes", "{}"), ("embedding", "null")):
        if name in batch:
            batch[name] = [orjson.Fragment(text or empty) for text in batch[name]]
    rows = (dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True))
    return b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
