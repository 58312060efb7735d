"""Making an earlier version live."""

from app.errors import Conflict, SnapshotError
from app.serving.service import Service
from app.serving.warmup import warm_version
from app.snapshots.folder import Snapshots
from app.store import versions


async def activate(service: Service, version: str) -> None:
    """Make every worker of this server answer from that version, or refuse it if it does not load."""
    await service.read(versions.get, version)
    try:
        await warm_version(Snapshots(service.settings), version)
    except SnapshotError as error:
        raise Conflict(str(error), error.code) from None
    await service.write(versions.activate, version)
    await service.live.switch_all_workers()
