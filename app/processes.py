"""Work that an API worker hands to a process of its own, which ends when the worker stops waiting or dies."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from app.errors import InvalidInput, NextpickError

Result = TypeVar("Result")

_NICENESS = 10
_POLL_SECONDS = 0.02


async def apart(work: Callable[..., Result], *arguments: object) -> Result:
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


def _child(pipe: Connection, work: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group; the server finishes its requests first
        signal.signal(stop, signal.SIG_IGN)
    os.nice(_NICENESS)
    threading.Thread(target=_end_when_unwanted, args=(pipe,), daemon=True).start()
    try:
        pipe.send(work(*arguments))
    except NextpickError as error:
        pipe.send(error)


def _end_when_unwanted(pipe: Connection) -> None:
    pipe.poll(None)
    os._exit(0)
