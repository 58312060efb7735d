"""Files named after their bytes, so that processes which hold the same bytes can hold the same pages."""

import errno
import fcntl
import hashlib
import mmap
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

LEFT_FREE = 1 << 30  # bytes; the database and the models have the better claim to the disk
_PATIENCE_SECONDS, _POLL_SECONDS = 1, 0.005


class SharedPages:
    """Whoever maps a file holds a lock on it, and one that nobody holds is removed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def like(self, pages: mmap.mmap) -> tuple[str, mmap.mmap]:
        """The name of the file with those bytes, and a copy-on-write map of it."""
        path = self._folder / f"{hashlib.sha256(pages).hexdigest()}.pages"
        with self._swept(), path.open("a+b") as file:  # after a sweep, no file is one that a crash cut short
            if not file.tell():
                if shutil.disk_usage(path).free < len(pages) + LEFT_FREE:
                    raise OSError(errno.ENOSPC, "the disk is nearly full")
                file.write(pages)
                file.flush()
            fcntl.flock(file, fcntl.LOCK_SH)  # lasts as long as the map, which keeps the file open
            return path.name, mmap.mmap(file.fileno(), len(pages), access=mmap.ACCESS_COPY)

    def in_use(self) -> set[str]:
        """The names of the files that someone maps. The others are removed."""
        if not self._folder.is_dir():
            return set()
        with self._swept():
            return {path.name for path in self._folder.glob("*.pages")}

    @contextmanager
    def _swept(self) -> Iterator[None]:
        self._folder.mkdir(exist_ok=True)
        with (self._folder / "lock").open("ab") as turn:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while not _locked(turn):
                if time.monotonic() > deadline:
                    raise TimeoutError(f"another process holds {turn.name}")
                time.sleep(_POLL_SECONDS)
            for path in self._folder.glob("*.pages"):
                with path.open("rb") as file:
                    if _locked(file):
                        path.unlink()
            yield


def _locked(file: IO[bytes]) -> bool:
    """Lock it, unless someone else has."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
