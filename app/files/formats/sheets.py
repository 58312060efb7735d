"""Turns a workbook's sheets into Arrow files, in a process whose memory is capped.

The parser holds a sheet as a full rectangle with each shared string spelt out, so a file of a few kilobytes can ask
for any amount of memory, and its size does not show that beforehand.
"""

import json
import os
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import fastexcel

from app.errors import TooLarge
from app.files.parsing.report import unreadable

MEMORY_BYTES = 352 << 20  # with the process that waits for it, an import stays within 500 MB
# Threads' stacks count against the cap, and Rust deadlocks if memory runs out while it prints a backtrace.
_ENVIRONMENT = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RUST_BACKTRACE": "0"}
_OUT_OF_MEMORY = ("MemoryError", "WouldBlock", "failed to map segment")


def convert(path: Path, wanted: str | None, scratch: Path) -> dict[str, Path]:
    """Every sheet's file by its name. With `wanted`, only that one is written."""
    command = [sys.executable, "-P", "-m", __name__, str(path), str(scratch), json.dumps(wanted)]
    ended = subprocess.run(command, capture_output=True, text=True, env=os.environ | _ENVIRONMENT, check=False)
    if ended.returncode < 0 or any(sign in ended.stderr for sign in _OUT_OF_MEMORY):
        raise TooLarge(f"the workbook takes over {MEMORY_BYTES >> 20} MiB of memory to read: save the sheet as CSV")
    if ended.returncode:
        raise unreadable(f"the workbook cannot be read: {ended.stderr.strip().splitlines()[-1][:200]}")
    return {name: scratch / f"{number}.arrow" for number, name in enumerate(json.loads(ended.stdout))}


def _write_sheets(path: Path, scratch: Path, wanted: str | None) -> None:
    for limit, most in ((resource.RLIMIT_DATA, MEMORY_BYTES), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError):  # a lower limit is in force already
            resource.setrlimit(limit, (most, most))
    try:
        book = fastexcel.read_excel(path.read_bytes())  # given a path, it would go by the extension
        for number, name in enumerate(book.sheet_names):
            if wanted in (None, name):
                sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
                sheet.write_ipc(scratch / f"{number}.arrow", compression="lz4")
                del sheet
    except fastexcel.FastExcelError as error:
        sys.exit(str(error).splitlines()[0])
    print(json.dumps(book.sheet_names))


if __name__ == "__main__":
    _write_sheets(Path(sys.argv[1]), Path(sys.argv[2]), json.loads(sys.argv[3]))
