"""Getting kernels into an API worker without compiling them there.

Compiling would stall requests, and leave up to 190 MB that the process never gives back. So what is missing from
numba's cache is compiled by a child, and the worker only loads it.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from app.errors import NextpickError, SnapshotError
from app.processes import run_in_subprocess
from app.ranking.warmup import Uncached, only_cached_kernels, warm_up_catalogue, warm_up_models
from app.snapshots.folder import Snapshot, Snapshots

Result = TypeVar("Result")


async def warm_catalogue() -> None:
    await _warmed(warm_up_catalogue)


async def warm_version(snapshots: Snapshots, version: str) -> Snapshot:
    """Load a version and run each of its models once. Raises `SnapshotError` if either fails."""
    try:
        return await _warmed(_loaded_and_warm, snapshots, version)
    except SnapshotError:
        raise
    except Exception as error:
        raise SnapshotError(f"cannot run model version {version}: {type(error).__name__}: {error}") from error


def _loaded_and_warm(snapshots: Snapshots, version: str) -> Snapshot:
    snapshot = snapshots.load(version)
    warm_up_models(snapshot.model_set)
    return snapshot


async def _warmed(work: Callable[..., Result], *arguments: object) -> Result:
    with suppress(Uncached):
        return await asyncio.to_thread(_from_cache, work, *arguments)
    with suppress(NextpickError, RuntimeError):  # whatever the child left undone is done here
        await run_in_subprocess(_compile, work, *arguments)
    return await asyncio.to_thread(work, *arguments)


def _from_cache(work: Callable[..., Result], *arguments: object) -> Result:
    with only_cached_kernels():
        return work(*arguments)


def _compile(work: Callable[..., object], *arguments: object) -> None:
    """Run `work` only for the kernels that it compiles."""
    work(*arguments)
