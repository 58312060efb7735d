"""The lock that processes on one machine share."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def file_lock(path: Path, wait: bool = True) -> Iterator[None]:
    """Hold the file's lock against every other thread and process, creating the file if need be.

    The system wakes a waiter at once, and frees the lock when its holder dies. Without `wait`, a lock that is taken
    raises BlockingIOError.
    """
    with path.open("ab", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
