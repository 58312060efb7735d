"""What a user may say about a file, and what they are told about it. Cheap to import: nothing here reads files."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field, field_validator
from typing_extensions import TypedDict

from app.data.fields import Label
from app.errors import TooLarge

Kind = Literal["ratings", "events", "items", "users"]
ExportKind = Literal[Kind, "exposures", "lists"]  # the last two cannot be imported
Format = Literal["csv", "jsonl", "parquet"]
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]
TimeUnit = Literal["epoch", "days"]
NullIds = Literal["missing", "real"]

EXPORTED: dict[ExportKind, dict[str, type]] = {
    "ratings": {"user_id": str, "item_id": str, "rating": float, "timestamp": datetime, "weight": float}
    | {"bulk_load": bool},
    "events": {"user_id": str, "item_id": str, "type": str, "timestamp": datetime, "weight": float}
    | {"event_id": str, "repeat_mark": str, "order_id": str, "value": float, "list_id": str, "bulk_load": bool},
    "items": {"item_id": str, "title": str, "text": str, "categories": list, "attributes": dict}
    | {"available": bool, "deleted": bool, "embedding": list},
    "users": {"user_id": str, "attributes": dict, "ignored": bool},
    "exposures": {"experiment": str, "user_id": str, "arm": str, "timestamp": datetime},
    "lists": {"day": datetime, "scenario": str, "model_version": str, "experiment": str, "arm": str, "lists": int},
}

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}

HELP = {
    "columns": "What the columns hold, in order (user_id,item_id,-,rating) or by header (user_id=Kunde,rating=Note)."
    " A header may be nested (properties.sku), a constant (@ann) or none (-).",
    "separator": "What stands between cells: a few characters, or tab, space, comma, semicolon or pipe.",
    "encoding": "The text's encoding, such as utf-8 or cp1252.",
    "date_order": "Whether 03/04/21 has the day first (dmy), the month (mdy) or the year (ymd).",
    "decimal": "The decimal mark, which settles what 1,234 and 1.234 mean.",
    "time_unit": "Whether times such as 44269 count from 1970 (epoch) or are a spreadsheet's days.",
    "sheet": "The name of the workbook's sheet.",
    "event_type": "The type of events that name none.",
    "unrated": "The rating that means not rated, such as 0 or -1, whose rows are left out; or none.",
    "null_ids": "Whether ids such as NULL and NA are missing, so that their rows are left out, or real.",
    "skip_bad_rows": "Leave out bad rows and report them, instead of refusing the file.",
    "dry_run": "Only check the file and say how it was understood.",
}


class ReadOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    columns: Annotated[str | None, Field(min_length=1, description=HELP["columns"])] = None
    separator: Annotated[str | None, Field(description=HELP["separator"])] = None
    encoding: Annotated[str | None, Field(description=HELP["encoding"])] = None
    date_order: Annotated[DateOrder | None, Field(description=HELP["date_order"])] = None
    decimal: Annotated[DecimalMark | None, Field(description=HELP["decimal"])] = None
    time_unit: Annotated[TimeUnit | None, Field(description=HELP["time_unit"])] = None
    sheet: Annotated[str | None, Field(description=HELP["sheet"])] = None
    event_type: Annotated[Label | None, Field(description=HELP["event_type"])] = None
    unrated: Annotated[str | None, Field(description=HELP["unrated"])] = None
    null_ids: Annotated[NullIds | None, Field(description=HELP["null_ids"])] = None
    skip_bad_rows: Annotated[bool, Field(description=HELP["skip_bad_rows"])] = False

    @field_validator("separator")
    @classmethod
    def _spell_separator(cls, given: str | None) -> str | None:
        if given is None:
            return None
        separator = _SEPARATORS.get(given.lower(), given)
        if not 0 < len(separator) <= 4 or set(separator) & set('"\r\n'):
            raise ValueError("must be one to four characters, with no quote or line end")
        return separator

    @field_validator("unrated")
    @classmethod
    def _check_unrated(cls, given: str | None) -> str | None:
        if given is not None and not re.fullmatch(r"none|-?[0-9]{1,9}(\.[0-9]{1,9})?", given):
            raise ValueError("must be a number, or none")
        return given

    @field_validator("encoding")
    @classmethod
    def _know_encoding(cls, given: str | None) -> str | None:
        try:
            if given is not None:
                "a".encode(given)
        except (LookupError, ValueError):
            raise ValueError("is not a known text encoding") from None
        return given


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"the file is over {limit:,} bytes unpacked, the limit that NEXTPICK_MAX_IMPORT_BYTES sets")


class BadRow(TypedDict):
    line: int
    column: str | None
    cause: str


class BadCause(TypedDict):
    column: str | None
    cause: str
    rows: int


class UsedColumn(TypedDict):
    column: str
    field: Annotated[str | None, Field(description="A field, `attribute`, or null if the column is not used.")]


class Summary(TypedDict):
    """How a file was read. `bad` lists the first of the `bad_rows`; `changed` counts rows that altered the store."""

    kind: Kind
    name: NotRequired[str]
    understood: list[str]
    columns: NotRequired[list[UsedColumn]]
    preview: NotRequired[Annotated[list[dict[str, Any]], Field(description="The first rows, as they are stored.")]]
    rows: int
    bad_rows: int
    bad: list[BadRow]
    bad_causes: NotRequired[list[BadCause]]
    changed: int | None
    repeats: NotRequired[Annotated[int, Field(description="Rows dropped as repeats, or as older ratings.")]]
