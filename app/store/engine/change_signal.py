"""A few bytes of memory shared by every process that uses one data folder.

A writer changes a token after it commits, and an API worker compares it before each request. That is how a write
shows on the very next request of any worker, at no cost in SQL while nothing changes.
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
        """Signal that data changed. Tokens are random, because two processes could not safely add to one counter."""
        self._memory[:_TOKEN] = os.urandom(_TOKEN)

    def notify_version(self) -> None:
        """Signal that a client has been told of a new live version, so no worker may answer from the one before."""
        self._memory[_TOKEN:] = os.urandom(_TOKEN)

    def tokens(self) -> tuple[bytes, bytes]:
        """The latest tokens for data and for versions."""
        return self._memory[:_TOKEN], self._memory[_TOKEN:]
