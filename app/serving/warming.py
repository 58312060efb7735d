"""Getting kernels into an API worker without compiling them there.

Compiling would stall requests, and leave up to 190 MB that the process never gives back. So what is missing from
numba's cache is compiled by a child, and the worker only loads it.
"""

import multiprocessing
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from app.ranking.rehearsal import if_cached, rehearse, rehearse_catalogue
from app.snapshots.folder import Snapshot, Snapshots

Result = TypeVar("Result")


def warm_catalogue() -> None:
    _warmed(rehearse_catalogue)


def warm_version(snapshots: Snapshots, version: str) -> Snapshot:
    return _warmed(_rehearsed, snapshots, version)


def _rehearsed(snapshots: Snapshots, version: str) -> Snapshot:
    snapshot = snapshots.load(version)
    rehearse(snapshot.ensemble)
    return snapshot


def _warmed(work: Callable[..., Result], *arguments: object) -> Result:
    with if_cached():
        return work(*arguments)
    child = multiprocessing.get_context("spawn").Process(target=_compile, args=(work, *arguments), daemon=True)
    child.start()
    child.join()
    return work(*arguments)


def _compile(work: Callable[..., object], *arguments: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and is for the worker to act on
    with suppress(Exception):  # the worker meets the same fault, and reports it
        work(*arguments)
