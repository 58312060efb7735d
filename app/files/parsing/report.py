"""The report on a file: how it was understood, and which rows were bad."""

from collections.abc import Callable

from app.errors import InvalidInput
from app.files.options import BadRow, Kind, Summary

LISTED = 100

Progress = Callable[[float, str], None]


def no_progress(fraction: float, stage: str) -> None:
    pass


def shown(value: object) -> str:
    """Return a cell as a message may quote it: short, and with no control characters."""
    text = str(value)
    return repr(text if len(text) <= 40 else f"{text[:40]}…")


def unreadable(message: str) -> InvalidInput:
    return InvalidInput(message, "unreadable_file")


def ambiguous(message: str) -> InvalidInput:
    return InvalidInput(message, "ambiguous_file")


def place(row: BadRow) -> str:
    return f"line {row['line']}" + (f", column {row['column']}" if row["column"] else "")


class ReadReport:
    def __init__(self, kind: Kind, skip_bad_rows: bool, progress: Progress = no_progress) -> None:
        self.kind, self.progress = kind, progress
        self.rows = self.bad_rows = 0
        self.skips_bad_rows = skip_bad_rows
        self._bad: list[BadRow] = []
        self._notes: dict[str, None] = {}

    def note(self, sentence: str) -> None:
        if len(self._notes) < LISTED:
            self._notes[sentence] = None

    def reject(self, rows: list[BadRow], count: int | None = None) -> None:
        """Refuse the file, unless bad rows may be skipped. `rows` may be only the first of `count`."""
        if rows and not self.skips_bad_rows:
            raise InvalidInput(
                f"{place(rows[0])}: {rows[0]['cause']}. Nothing was stored; --skip-bad-rows leaves such rows out",
                "bad_row",
            )
        self.bad_rows += len(rows) if count is None else count
        self._bad = sorted(self._bad + rows, key=lambda row: row["line"])[:LISTED]

    def summary(self) -> Summary:
        return Summary(
            kind=self.kind,
            understood=list(self._notes),
            rows=self.rows,
            bad_rows=self.bad_rows,
            bad=self._bad,
            changed=None,
        )
