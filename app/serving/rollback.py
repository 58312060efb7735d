"""Making an earlier version live."""

import asyncio

from app.errors import Conflict, SnapshotError
from app.serving.service import Service
from app.snapshots.folder import Snapshots
from app.store import versions


async def activate(service: Service, version: str) -> None:
    """On return every worker of this server answers from it. One that does not load is refused."""
    await service.read(versions.get, version)
    try:
        await asyncio.to_thread(lambda: Snapshots(service.settings).load(version))
    except SnapshotError as error:
        raise Conflict(str(error), error.code) from None
    await service.write(versions.activate, version)
    await service.live.settle()
