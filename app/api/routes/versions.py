from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from app.api.routing import TheService, new_router
from app.data.fields import iso
from app.jobs.retrain_report import RetrainReport
from app.serving import rollback
from app.store import state, versions
from app.store.engine.transaction import Read

router = new_router("administration")


class Version(RetrainReport):
    version: str
    created: str
    live: bool


class Versions(TypedDict):
    live_version: str | None
    pinned: Annotated[bool, Field(description="A rollback holds: no retrain goes live until it is released.")]
    versions: list[Version]


def _history(transaction: Read) -> Versions:
    current = state.get(transaction)
    kept = [
        {"version": each.version, "created": iso(each.created), "live": each.version == current.live_version}
        | {name: part for name, part in each.report.items() if name in RetrainReport.__annotations__}
        for each in versions.history(transaction)
    ]
    return {"live_version": current.live_version, "pinned": current.pinned, "versions": kept}  # type: ignore[typeddict-item]


@router.get("/admin/versions")
async def list_versions(service: TheService) -> Versions:
    """The model versions that are kept, newest first."""
    return await service.read(_history)


@router.post("/admin/versions/release")
async def release_rollback(service: TheService) -> Versions:
    """End a rollback. The live version stays until the next retrain replaces it."""
    await service.write(versions.release)
    return await service.read(_history)


@router.post("/admin/versions/{version}/activate")
async def activate_version(service: TheService, version: str) -> Versions:
    """Roll back to a version. It stays live, whatever is retrained, until the rollback is released."""
    await rollback.activate(service, version)
    return await service.read(_history)
