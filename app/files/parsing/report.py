"""The report on a file: how it was understood, and which rows were bad."""

import shlex
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from app.errors import Choice, InvalidInput, Question
from app.files.options import BadCause, BadRow, Kind, Summary, UsedColumn

LISTED = 100
PREVIEWED = 5

Progress = Callable[[float, str], None]


class Fault(NamedTuple):
    """What is wrong with a row."""

    line: int
    field: str | None
    cause: str
    cell: str = ""  # as the message quotes it


def no_progress(fraction: float, stage: str) -> None:
    pass


def shown(value: object) -> str:
    """Return a cell as a message may quote it: short, and with no control characters."""
    text = str(value)
    return repr(text if len(text) <= 40 else f"{text[:40]}…")


def unreadable(message: str) -> InvalidInput:
    return InvalidInput(message, "unreadable_file")


def question(text: str, option: str, answers: Mapping[str, str] = {}, code: str = "ambiguous_file") -> InvalidInput:
    """Return the refusal of a file that an option settles. `answers` are values of the option, with their meanings."""
    flag = f"--{option.replace('_', '-')}"
    ways = [
        f"{flag} {shlex.quote(value)}" + ("" if value.endswith(label) else f" ({label})")
        for value, label in answers.items()
    ]
    message = f"{text}{'' if text.endswith('?') else '.'} Settle it with {' or '.join(ways) or flag}"
    choices = [Choice(value=value, label=label) for value, label in answers.items()]
    return InvalidInput(message, code, Question(text=text, option=option, choices=choices))


def place(row: BadRow) -> str:
    return f"line {row['line']}" + (f", column {row['column']}" if row["column"] else "")


class ReadReport:
    def __init__(self, kind: Kind, skip_bad_rows: bool, progress: Progress = no_progress) -> None:
        self.kind, self.progress = kind, progress
        self.rows = 0
        self.skips_bad_rows = skip_bad_rows
        self.name: str | None = None
        self.headers: dict[str, str] = {}  # the file's own name for each field
        self.columns: list[UsedColumn] = []
        self.preview: list[dict[str, Any]] = []
        self._bad: list[BadRow] = []
        self._causes: Counter[tuple[str | None, str]] = Counter()
        self._notes: dict[str, None] = {}
        self._tallies: Counter[str] = Counter()

    def note(self, sentence: str) -> None:
        if len(self._notes) < LISTED:
            self._notes[sentence] = None

    def tally(self, what: str, count: int) -> None:
        """Add to a count that the summary gives as `what: count.`"""
        self._tallies[what] += count

    def column(self, field: str) -> str:
        """Return the file's own name for the field's column."""
        return shown(self.headers.get(field, field))[1:-1]

    def where(self, line: int, field: str) -> str:
        return f"line {line}, column {self.column(field)}"

    def reject(self, faults: list[Fault], totals: Mapping[tuple[str | None, str], int] | None = None) -> None:
        """Refuse the file, unless bad rows may be skipped. `totals` count them all, by field and cause."""
        rows = [
            BadRow(line=line, column=field and self.column(field), cause=f"{cell} {cause}".lstrip())
            for line, field, cause, cell in faults[:LISTED]
        ]
        if rows and not self.skips_bad_rows:
            text = f"{place(rows[0])}: {rows[0]['cause']}. Nothing was stored"
            choice = Choice(value="true", label="leave such rows out")
            asked = Question(text=text, option="skip_bad_rows", choices=[choice])
            raise InvalidInput(f"{text}; --skip-bad-rows leaves such rows out", "bad_row", asked)
        for cause, count in (totals or Counter((fault.field, fault.cause) for fault in faults)).items():
            known = cause in self._causes or len(self._causes) < LISTED
            self._causes[cause if known else (None, "has some other fault")] += count
        self._bad = sorted(self._bad + rows, key=lambda row: row["line"])[:LISTED]

    def summary(self) -> Summary:
        summary = Summary(
            kind=self.kind,
            understood=[*self._notes, *(f"{what}: {count:,}." for what, count in self._tallies.items() if count)],
            columns=self.columns,
            preview=self.preview,
            rows=self.rows,
            bad_rows=self._causes.total(),
            bad=self._bad,
            bad_causes=[
                BadCause(column=field and self.column(field), cause=cause, rows=rows)
                for (field, cause), rows in self._causes.most_common()
                if rows
            ],
            changed=None,
        )
        if self.name:
            summary["name"] = self.name
        return summary
