"""Tables out: CSV that a spreadsheet will not run, JSON Lines and Parquet, a batch at a time."""

import os
import secrets
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import IO, Any

import polars as pl

from app.errors import InvalidInput
from app.files.options import Format

FORMULA_START = r"[=+\-@']"

_ISO = "%Y-%m-%dT%H:%M:%S%.fZ"
_TYPES: dict[object, Any] = {
    str: pl.String,
    int: pl.Int64,
    float: pl.Float64,
    bool: pl.Boolean,
    datetime: pl.Datetime("ms", "UTC"),  # from epoch milliseconds
    list: pl.List(pl.String),
}


def write_table(
    batches: Iterable[Mapping[str, Any]], types: Mapping[str, type], format: Format, output: Path | None
) -> None:
    """Each batch maps names to columns. None and NaN are empty, and no `output` means standard output."""
    schema = {name: _TYPES[type_] for name, type_ in types.items()}
    frames = (
        pl.DataFrame([pl.Series(name, batch[name], type_) for name, type_ in schema.items()]).fill_nan(None)
        for batch in chain([{name: [] for name in schema}], batches)  # the empty one carries the header
    )
    with destination(output) as file:
        if format == "parquet":
            _write_parquet(frames, file)
            return
        for number, frame in enumerate(frames):
            if format == "csv":
                frame = frame.with_columns(pl.col(pl.String).str.replace(f"^{FORMULA_START}", "'$0"))
            frame = frame.with_columns(pl.col(pl.Datetime).dt.to_string(_ISO))
            text = frame.write_csv(include_header=number == 0) if format == "csv" else frame.write_ndjson()
            file.write(text.encode())


@contextmanager
def destination(path: Path | None) -> Iterator[IO[bytes]]:
    """A file that appears whole or not at all. A pipe or a device is written as it is."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        draft = target.with_name(f".nextpick-{secrets.token_hex(8)}.draft")
        try:
            # Private, like the data folder: these files hold users' histories.
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InvalidInput(f"cannot write {path}: {error.strerror or error}", "cannot_write") from None


def _write_parquet(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Polars cannot append to Parquet, but it can stream many files into one."""
    with tempfile.TemporaryDirectory() as folder:
        paths = []
        for number, frame in enumerate(frames):
            paths.append(Path(folder, f"{number}.arrow"))
            frame.write_ipc(paths[-1], compression="lz4")
        pl.scan_ipc(paths).sink_parquet(file)
