from typing import Annotated, Self

from fastapi import Query
from pydantic import Field, model_validator
from typing_extensions import TypedDict

from app.api.routing import Closed, TheService, new_router
from app.data.fields import Moment, iso
from app.jobs.retrain_report import RetrainReport
from app.serving import rollback
from app.store import loads, state, versions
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


class Load(Closed):
    received_from: Moment = Field(description="When the first of the ratings reached the service.")
    received_to: Moment = Field(description="When the last did.")
    dry_run: bool = Field(False, description="Only count them.")

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.received_from > self.received_to:
            raise ValueError("received_from is after received_to")
        return self


class Deleted(TypedDict):
    deleted: int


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


@router.delete("/admin/ratings")
async def delete_load(service: TheService, query: Annotated[Load, Query()]) -> Deleted:
    """Take out a bad load. It deletes the ratings received between two moments, both included."""
    span = query.received_from, query.received_to
    return {
        "deleted": await (service.read(loads.count, *span) if query.dry_run else service.write(loads.delete, *span))
    }
