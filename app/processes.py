"""Child processes, which end when their parent dies."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from app.errors import InvalidInput, NextpickError

Result = TypeVar("Result")

_NICENESS = 10  # any lower a priority, and a fit hardly advances on a busy machine
_POLL_SECONDS = 0.02


async def run_in_subprocess(work: Callable[..., Result], *arguments: object) -> Result:
    """Hand work to a process of its own, which also ends if the caller stops waiting."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=_child, args=(theirs, work, arguments), daemon=True)
    child.start()
    theirs.close()
    with ours:  # closing it tells the child to stop
        try:
            while not ours.poll():
                await asyncio.sleep(_POLL_SECONDS)
            outcome: Result | NextpickError = ours.recv()
        except EOFError:
            await asyncio.to_thread(child.join)
            if child.exitcode == 1:
                raise RuntimeError("a child process failed, and has logged why") from None
            raise InvalidInput("its process was killed, as happens when memory runs out", "too_large") from None
    if isinstance(outcome, NextpickError):
        raise outcome
    return outcome


def become_child(lifeline: Connection | int, low_priority: bool = True) -> None:
    """End this process once `lifeline`, a pipe or a sentinel, is ready. A `gentle` one gives way to all others."""
    # A terminal or an init system signals the whole group, and it is for the parent to wind the work up.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    if low_priority:
        os.nice(_NICENESS)
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()


def _end_with(lifeline: Connection | int) -> None:
    wait([lifeline])
    os._exit(0)


def _child(pipe: Connection, work: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    become_child(pipe)
    try:
        pipe.send(work(*arguments))
    except NextpickError as error:
        pipe.send(error)
