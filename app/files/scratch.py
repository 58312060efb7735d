"""Temporary folders. They lie in the data folder, because /tmp is often small or held in memory."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from app.config import Settings
from app.locks import file_lock

_LOCK = ".lock"
_MIN_AGE_SECONDS = 5  # a younger folder may not have been locked yet


@contextmanager
def scratch_folder(settings: Settings) -> Iterator[Path]:
    """Yield a new folder, and remove it afterwards."""
    sweep_scratch(settings)
    root = settings.folder() / "scratch"
    root.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root, ignore_cleanup_errors=True) as folder, file_lock(Path(folder, _LOCK)):
        yield Path(folder)


def sweep_scratch(settings: Settings) -> None:
    """Remove the folders that killed processes left, which are those that nobody has locked."""
    for folder in (settings.folder() / "scratch").glob("*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _MIN_AGE_SECONDS:
                with file_lock(folder / _LOCK, wait=False):
                    shutil.rmtree(folder)
