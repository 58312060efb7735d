"""Taking an erased user's id out of import reports, which show the first rows and quote the cells of bad ones."""

import re
from typing import Any

import orjson
from sqlalchemy import update

from app.store.engine.schema import jobs
from app.store.engine.transaction import Write, dump_json

_QUOTED_LENGTH = 40  # a report cuts longer cells short
_QUOTATION = re.compile(r"""(?<!\w)(['"])(?:\\.|(?!\1).)*\1""")


def redact_reports(transaction: Write, user_id: str) -> None:
    """Drop the user's rows from previews, and blank every quotation that holds the id as a whole word."""
    quoted = repr(user_id[:_QUOTED_LENGTH])[1:-1]
    mention = re.compile(rf"(?:(?<!\w)|(?<=\\t)){re.escape(quoted)}(?!\w)")

    def redacted(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: redacted(part) for key, part in value.items()}
        if isinstance(value, list):
            return [redacted(each) for each in value if not (type(each) is dict and each.get("user_id") == user_id)]
        if isinstance(value, str):
            return _QUOTATION.sub(lambda found: "'…'" if mention.search(found[0]) else found[0], value)
        return value

    query = """SELECT job_id, CAST(result AS TEXT) FROM jobs
        WHERE kind = 'import' AND replace(replace(CAST(result AS TEXT), ?, ''), ?, '') <> CAST(result AS TEXT)"""
    for job_id, text in transaction.sql(query, dump_json(quoted)[1:-1], dump_json(user_id)).fetchall():
        result = orjson.loads(text)
        if (clean := redacted(result)) != result:
            transaction.execute(update(jobs).where(jobs.c.job_id == job_id).values(result=clean))
