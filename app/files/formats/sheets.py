"""Turns a workbook's sheets into Arrow files, in a process whose memory is capped.

The parser holds a sheet as a full rectangle with each shared string spelt out, so a file of a few kilobytes can ask
for any amount of memory, and its size does not show that beforehand.
"""

import os
import resource
from contextlib import closing, suppress
from pathlib import Path

from app.errors import InvalidInput, TooLarge
from app.files.formats.padding import with_padding_as_text
from app.processes import Child, Killed

MEMORY_BYTES = 368 << 20  # with the process that waits for it, an import stays within 500 MB
# Threads' stacks count against the cap, and Rust deadlocks if memory runs out while it prints a backtrace.
# Libraries read these as they load, so this module must not import Polars or NumPy.
_ENVIRONMENT = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RUST_BACKTRACE": "0"}
_OUT_OF_MEMORY = ("MemoryError", "WouldBlock", "failed to map segment")
_TOO_LARGE = f"the workbook takes over {MEMORY_BYTES >> 20} MiB of memory to read: save the sheet as CSV"


def convert(path: Path, wanted: str | None, scratch: Path) -> dict[str, Path]:
    """Return every sheet's Arrow file by the sheet's name. With `wanted`, only that one is written."""
    try:
        with closing(Child(_convert_within_cap, path, wanted, scratch, low_priority=False)) as child:
            return child.result()
    except Killed:
        raise TooLarge(_TOO_LARGE) from None


def _convert_within_cap(path: Path, wanted: str | None, scratch: Path) -> dict[str, Path]:
    os.environ.update(_ENVIRONMENT)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # Rust prints its panics, and the error below says enough
    for kind, limit in ((resource.RLIMIT_DATA, MEMORY_BYTES), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError):  # a lower limit is in force already
            resource.setrlimit(kind, (limit, limit))
    try:
        return _write_sheets(path, wanted, scratch)
    except BaseException as error:  # a Rust panic is no Exception
        if any(sign in repr(error) for sign in _OUT_OF_MEMORY):
            raise TooLarge(_TOO_LARGE) from None
        cause = str(error).partition("\n")[0][:200]
        raise InvalidInput(f"the workbook cannot be read: {cause}", "unreadable_file") from None


def _write_sheets(path: Path, wanted: str | None, scratch: Path) -> dict[str, Path]:
    import fastexcel

    # Given a path, it would go by the extension.
    book = fastexcel.read_excel(with_padding_as_text(path.read_bytes()))
    files = {name: scratch / f"{number}.arrow" for number, name in enumerate(book.sheet_names)}
    for name, file in files.items():
        if wanted in (None, name):
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            sheet.write_ipc(file, compression="lz4")
            del sheet
    return files
