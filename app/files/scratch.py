"""Room for files in passing. It lies in the data folder, because /tmp is often small or held in memory."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from app.config import Settings

UPLOAD = "upload"

_SETTLING_SECONDS = 5  # between a folder's making and its locking


@contextmanager
def scratch_folder(settings: Settings) -> Iterator[Path]:
    sweep_scratch(settings)
    root = settings.folder() / "scratch"
    root.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root, ignore_cleanup_errors=True) as folder, _locked(Path(folder)):
        yield Path(folder)


def upload_under_way(settings: Settings) -> bool:
    """Whether a server on this data folder is receiving or checking a file."""
    for upload in (settings.folder() / "scratch").glob(f"*/{UPLOAD}"):
        try:
            with _locked(upload.parent):
                continue
        except BlockingIOError:
            return True
        except OSError:  # it has just been removed
            continue
    return False


def sweep_scratch(settings: Settings) -> None:
    """Remove what killed processes left: the system has released their locks."""
    for folder in (settings.folder() / "scratch").glob("*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _SETTLING_SECONDS:
                with _locked(folder):
                    shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
