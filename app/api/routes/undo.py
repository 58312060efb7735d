from typing import Annotated, Self

from fastapi import Query
from pydantic import Field, model_validator

from app.api.routes.events import Deleted
from app.api.routing import Closed, TheService, new_router
from app.data.fields import Label, Moment
from app.data.records import UndoCounts
from app.errors import Conflict
from app.serving.service import Service
from app.store import imports, loads

router = new_router("administration")


class DryRun(Closed):
    dry_run: bool = Field(False, description="Only count, and change nothing.")


class Received(DryRun):
    received_from: Moment = Field(description="When the first of the rows reached the service.")
    received_to: Moment = Field(description="When the last did.")

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.received_from > self.received_to:
            raise ValueError("received_from is after received_to")
        return self


class ReceivedEvents(Received):
    type: Label | None = Field(None, description="Only events of this type.")


@router.post("/admin/jobs/{job_id}/undo")
async def undo_import(service: TheService, job_id: str, query: Annotated[DryRun, Query()]) -> UndoCounts:
    """Take back an import of the last seven days, and restore what it replaced. Later writes stay."""
    if query.dry_run:
        return await service.read(imports.preview_undo, job_id)
    job = await service.job((await service.write(imports.submit_undo, job_id)).job_id, wait=True)
    if job.status != "succeeded":
        raise Conflict(f"the undo ended as {job.status}: {job.error or 'ask for it again'}", "undo_failed")
    counts: UndoCounts = (job.result or {})["undo"]
    return counts


@router.delete("/admin/ratings")
async def delete_load(service: TheService, query: Annotated[Received, Query()]) -> Deleted:
    """Delete the ratings received between two moments, both included, and restore those that they replaced."""
    return await _delete(service, loads.Load("ratings", query.received_from, query.received_to), query.dry_run)


@router.delete("/admin/events")
async def delete_event_load(service: TheService, query: Annotated[ReceivedEvents, Query()]) -> Deleted:
    """Delete the events received between two moments, both included."""
    load = loads.Load("events", query.received_from, query.received_to, query.type)
    return await _delete(service, load, query.dry_run)


async def _delete(service: Service, load: loads.Load, dry_run: bool) -> Deleted:
    if dry_run:
        return {"deleted": await service.read(loads.count, load)}
    return {"deleted": await service.write(loads.delete, load, await service.read(loads.scan, load))}
