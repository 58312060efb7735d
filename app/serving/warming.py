"""Getting kernels into an API worker without compiling them there.

Compiling would stall requests, and leave up to 190 MB that the process never gives back. So what is missing from
numba's cache is compiled by a child, and the worker only loads it.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from app.errors import NextpickError
from app.processes import apart
from app.ranking.rehearsal import Uncached, only_cached_kernels, rehearse, rehearse_catalogue
from app.snapshots.folder import Snapshot, Snapshots

Result = TypeVar("Result")


async def warm_catalogue() -> None:
    await _warmed(rehearse_catalogue)


async def warm_version(snapshots: Snapshots, version: str) -> Snapshot:
    return await _warmed(_rehearsed, snapshots, version)


def _rehearsed(snapshots: Snapshots, version: str) -> Snapshot:
    snapshot = snapshots.load(version)
    rehearse(snapshot.ensemble)
    return snapshot


async def _warmed(work: Callable[..., Result], *arguments: object) -> Result:
    with suppress(Uncached):
        return await asyncio.to_thread(_from_cache, work, *arguments)
    with suppress(NextpickError, RuntimeError):  # whatever the child left undone is done here
        await apart(_compile, work, *arguments)
    return await asyncio.to_thread(work, *arguments)


def _from_cache(work: Callable[..., Result], *arguments: object) -> Result:
    with only_cached_kernels():
        return work(*arguments)


def _compile(work: Callable[..., object], *arguments: object) -> None:
    """The result is not worth sending back."""
    work(*arguments)
