"""Tables out: CSV that a spreadsheet will not run, JSON Lines and Parquet, a batch at a time."""

import tempfile
from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import IO, Any

import polars as pl

from app.files.destination import destination
from app.files.options import Format

FORMULA_START = r"[=+\-@']"
ISO_FORMAT = "%Y-%m-%dT%H:%M:%S%.fZ"

_TYPES: dict[object, Any] = {
    str: pl.String,
    int: pl.Int64,
    float: pl.Float64,
    bool: pl.Boolean,
    datetime: pl.Datetime("ms", "UTC"),  # from epoch milliseconds
}


def write_table(
    batches: Iterable[Mapping[str, Any]], types: Mapping[str, type], format: Format, output: Path | None
) -> None:
    """Write batches of named columns to a file, or with no `output` to standard output. None and NaN are empty."""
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
            frame = frame.with_columns(pl.col(pl.Datetime).dt.to_string(ISO_FORMAT))
            text = _as_csv(frame, header=number == 0) if format == "csv" else frame.write_ndjson()
            file.write(text.encode())


def _as_csv(frame: pl.DataFrame, header: bool) -> str:
    frame = frame.with_columns(pl.col(pl.String).str.replace(f"^{FORMULA_START}", "'$0"))
    # Outside quotes, spaces at a cell's ends would be read as padding.
    spaced = any(column.str.contains(r"^\s|\s$").any() for column in frame.select(pl.col(pl.String)))
    return frame.write_csv(include_header=header, quote_style="non_numeric" if spaced else "necessary")


def _write_parquet(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Write a file for each batch and stream them into one, since Polars cannot append to Parquet."""
    with tempfile.TemporaryDirectory() as folder:
        paths = []
        for number, frame in enumerate(frames):
            paths.append(Path(folder, f"{number}.arrow"))
            frame.write_ipc(paths[-1], compression="lz4")
        pl.scan_ipc(paths).sink_parquet(file)
