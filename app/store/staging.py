"""Checked rows on their way into the store.

They wait in the database, so that any replica can finish an import that another began. A batch counts only once
a job names it; until then it is a draft.

Parts are JSON and not Arrow, which would be twice the size, slower to decode under the write lock, and would load
Polars into every API worker that erases a user.
"""

from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy import update

from app.data.coded import Coded
from app.store import jobs
from app.store.engine import schema
from app.store.engine.transaction import Read, Write, dump_json

ABANDONED_AFTER_SECONDS = 600

Content = dict[str, Sequence[Any]]

_PLACE = "<u2"  # so a part may have 65,536 rows


class Part(NamedTuple):
    user_ids: str  # a JSON list of those that the content names
    content: str  # a JSON object of equally long columns: each a list, or coded
    lowest: float | None = None  # of its ratings
    highest: float | None = None


def encode(content: Content) -> str:
    return orjson.dumps(content, default=_as_json).decode()


def _as_json(column: Coded[Any]) -> dict[str, object]:
    assert len(column.values) <= np.iinfo(_PLACE).max + 1
    places = column.places.astype(_PLACE).tobytes() if len(column.values) > 1 else b""
    return {"values": column.values, "rows": len(column), "places": b64encode(places).decode()}


def _decode(text: str) -> Content:
    return {name: each if type(each) is list else _from_json(**each) for name, each in orjson.loads(text).items()}


def _from_json(values: list[Any], rows: int, places: str) -> Coded[Any]:
    return Coded(values, np.frombuffer(b64decode(places), _PLACE) if places else np.zeros(rows, _PLACE))


def put(transaction: Write, batch: str, first: int, parts: Sequence[Part]) -> None:
    for number, part in enumerate(parts, first):
        transaction.sql(
            "INSERT INTO staged (batch, part, created, user_ids, content, lowest, highest)"
            f" VALUES (?, ?, {transaction.dialect.clock}, ?, ?, ?, ?)",
            batch,
            number,
            *part,
        )


def count(transaction: Read, batch: str) -> int:
    return int(transaction.scalar("SELECT count(*) FROM staged WHERE batch = ?", batch))


def submit(transaction: Write, request: Mapping[str, Any], result: Mapping[str, Any], ended: bool) -> jobs.StoredJob:
    """Queue an import whose job shows a result from the start. A dry run has `ended` by then."""
    job = jobs.submit(transaction, jobs.IMPORT, request)
    end = {"status": "succeeded", "progress": 1.0, "finished": transaction.now} if ended else {}
    transaction.execute(update(schema.jobs).where(schema.jobs.c.job_id == job.job_id).values(result=result, **end))
    return jobs.get(transaction, job.job_id)


def take(transaction: Write, batch: str) -> tuple[int, Content] | None:
    """Remove the batch's first part, and return its number and columns."""
    query = "SELECT part, content FROM staged WHERE batch = ? ORDER BY part LIMIT 1"
    for part, content in transaction.sql(query, batch).fetchall():
        transaction.sql("DELETE FROM staged WHERE batch = ? AND part = ?", batch, part)
        return part, _decode(content)
    return None


def unwanted(transaction: Read) -> list[str]:
    """Return the batches of jobs that ended early, and drafts whose writer has long been silent."""
    ended = {job.request["batch"]: job.ended for job in jobs.recent(transaction, 1000, jobs.IMPORT)}
    ages = transaction.sql(f"SELECT batch, {transaction.dialect.clock} - max(created) FROM staged GROUP BY batch")
    return [batch for batch, age in ages if ended.get(batch, age > ABANDONED_AFTER_SECONDS * 1000)]


def discard_part(transaction: Write, batch: str) -> bool:
    """Delete one part of the batch, to keep the transaction short. Returns False if none was left."""
    statement = "DELETE FROM staged WHERE batch = ? AND part = (SELECT min(part) FROM staged WHERE batch = ?)"
    return bool(transaction.sql(statement, batch, batch).rowcount)


def forget_user(transaction: Write, user_id: str, heir: str | None = None) -> None:
    """Take the user's rows out of every import. After a merge, their ratings and events go to the `heir`."""
    query = "SELECT batch, part FROM staged WHERE length(replace(user_ids, ?, '')) < length(user_ids)"
    for key in transaction.sql(query, dump_json(user_id)).fetchall():
        held = _decode(transaction.scalar("SELECT content FROM staged WHERE batch = ? AND part = ?", *key))
        content = {name: list(column) for name, column in held.items()}
        if heir and "item_ids" in content:
            content["user_ids"] = [heir if each == user_id else each for each in content["user_ids"]]
        kept = [row for row, each in enumerate(content["user_ids"]) if each != user_id]
        content = {name: [column[row] for row in kept] for name, column in content.items()}
        transaction.sql(
            "UPDATE staged SET user_ids = ?, content = ? WHERE batch = ? AND part = ?",
            dump_json(list(set(content["user_ids"]))),
            dump_json(content),
            *key,
        )
