"""Runs a function in a child process, which ends when its parent stops waiting or dies."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, TypeVar

from app.errors import ConfigurationError, InvalidInput, NextpickError
from app.logs import configure_logging

Result = TypeVar("Result")

_NICENESS = 10  # any lower a priority, and a fit hardly advances on a busy machine
_POLL_SECONDS = 0.02


class Killed(InvalidInput):
    """A signal ended a child process, most likely because its input took too much memory."""

    code = "too_large"


class Child(Generic[Result]):
    """Starts `work(*arguments)` in a new process. It must be closed."""

    def __init__(self, work: Callable[..., Result], *arguments: object, low_priority: bool = True) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=_run, args=(theirs, work, arguments, low_priority))
        with theirs:
            self.process.start()

    def done(self) -> bool:
        return self._pipe.poll()

    def result(self) -> Result:
        """Wait for the function, and return what it returned or raise the NextpickError that it raised."""
        try:
            outcome: Result | NextpickError = self._pipe.recv()
        except EOFError:
            self.process.join()
            code = self.process.exitcode or 0
            error = RuntimeError if code >= 0 else ConfigurationError if code == -signal.SIGILL else Killed
            raise error(describe_exit(code)) from None
        if isinstance(outcome, NextpickError):
            raise outcome
        return outcome

    def close(self) -> None:
        """End the process, if it still runs."""
        self.process.kill()
        self.process.join()
        self._pipe.close()


async def run_in_subprocess(work: Callable[..., Result], *arguments: object) -> Result:
    """Return `work(*arguments)` from a child process, without blocking the event loop."""
    child = Child(work, *arguments)
    try:
        while not child.done():
            await asyncio.sleep(_POLL_SECONDS)
        return await asyncio.to_thread(child.result)
    finally:
        await asyncio.to_thread(child.close)


def describe_exit(code: int) -> str:
    """Say why a child ended before its work was done."""
    if code >= 0:
        return f"its process ended with exit code {code}; see the log"
    causes = {
        signal.SIGKILL: ", as happens when the machine runs out of memory",
        signal.SIGILL: ": a library used an instruction that this processor lacks",
    }
    return f"its process was killed by {signal.Signals(-code).name}{causes.get(signal.Signals(-code), '')}"


def _run(pipe: Connection, work: Callable[..., Any], arguments: tuple[Any, ...], low_priority: bool) -> None:
    # A terminal or an init system signals the whole group, and it is for the parent to wind the work up.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    if low_priority:
        os.nice(_NICENESS)
    configure_logging()
    threading.Thread(target=_exit_when_closed, args=(pipe,), daemon=True).start()
    try:
        pipe.send(work(*arguments))
    except NextpickError as error:
        pipe.send(error)


def _exit_when_closed(pipe: Connection) -> None:
    wait([pipe])
    os._exit(0)
