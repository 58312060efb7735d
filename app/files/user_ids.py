"""Reads the ids from a file of users."""

from pathlib import Path

from app.config import Settings
from app.errors import InvalidInput
from app.files.formats.source import unpack
from app.files.options import ReadOptions
from app.files.parsing.reader import read_file
from app.files.parsing.report import ReadReport
from app.files.scratch import scratch_folder


def read_user_ids(settings: Settings, path: Path, columns: str | None) -> list[str]:
    """Return each id once, in the file's order. If no header names them, the ids are its first column."""
    limit = settings.max_import_bytes
    with scratch_folder(settings) as scratch:
        try:
            plain = unpack(path, limit, scratch, ReadReport("users", False))  # standard input can be read only once
        except OSError as error:
            raise InvalidInput(f"cannot read {path}: {error.strerror or error}", "cannot_read") from None

        def read(columns: str | None) -> list[str]:
            report = ReadReport("users", False)
            with read_file(plain, ReadOptions(columns=columns), None, limit, report, scratch) as checked:
                return [id_ for id_, _ in checked.by_id.rows()]

        try:
            return read(columns)
        except InvalidInput as error:
            if columns or error.code != "ambiguous_file":
                raise
        return read("user_id")
