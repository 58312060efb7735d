"""A few bytes of memory shared by every process that uses one data folder.

A writer rings after it commits, and an API worker listens before each request. That is how a write shows on
the very next request of any worker, at no cost in SQL while nothing changes.
"""

import mmap
import os
from pathlib import Path

_TOKEN = 8


class ChangeSignal:
    def __init__(self, path: Path) -> None:
        with path.open("a+b") as file:
            # Written, not truncated into being: touching a sparse page on a full disk would kill the process.
            file.write(bytes(max(0, 2 * _TOKEN - file.tell())))
            file.flush()
            self._memory = mmap.mmap(file.fileno(), 2 * _TOKEN)

    def notify(self) -> None:
        """Data changed. Tokens are random, because two processes could not safely add to one counter."""
        self._memory[:_TOKEN] = os.urandom(_TOKEN)

    def notify_version(self) -> None:
        """A client has been told that a version is live, so no worker may answer from the one before."""
        self._memory[_TOKEN:] = os.urandom(_TOKEN)

    def listen(self) -> tuple[bytes, bytes]:
        """The latest tokens for data and for versions."""
        return self._memory[:_TOKEN], self._memory[_TOKEN:]
