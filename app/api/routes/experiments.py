from typing import Annotated

from fastapi import Body
from pydantic import Field
from typing_extensions import TypedDict

from app.api.routing import Closed, TheService, new_router
from app.data.fields import Label
from app.experiments.definition import Definition
from app.experiments.report import ExperimentReport
from app.serving import experiments
from app.store.experiments import delete

router = new_router("administration")


class StopBody(Closed):
    keep: Label | None = Field(None, description="The arm whose settings become the scenario's.")


class ExperimentReports(TypedDict):
    experiments: list[ExperimentReport]


@router.get("/admin/experiments")
async def list_experiments(service: TheService) -> ExperimentReports:
    """Every experiment's report, newest first, with `days` left empty."""
    await service.tracker.flush()
    return {"experiments": await service.read(experiments.reports)}


@router.get("/admin/experiments/{name}")
async def get_experiment(service: TheService, name: str) -> ExperimentReport:
    """An experiment's report. Its intervals and verdict hold however often it is read."""
    await service.tracker.flush()
    return await service.read(experiments.report_of, name)


@router.put("/admin/experiments/{name}")
async def start_experiment(service: TheService, name: str, body: Annotated[Definition, Body()]) -> ExperimentReport:
    """Split a scenario's users among arms, from now on. The arms and their scenarios cannot change until it stops."""
    await service.write(experiments.start, name, body)
    return await service.read(experiments.report_of, name)


@router.post("/admin/experiments/{name}/stop")
async def stop_experiment(
    service: TheService, name: str, body: Annotated[StopBody | None, Body()] = None
) -> ExperimentReport:
    """End an experiment and freeze its report. `keep` makes an arm the scenario, also after the stop."""
    await service.tracker.flush()
    final = await service.read(experiments.report_of, name, stopping=True)  # outside the write lock
    return await service.write(experiments.stop, final, body.keep if body else None)


@router.delete("/admin/experiments/{name}", status_code=204)
async def delete_experiment(service: TheService, name: str) -> None:
    """Delete a stopped experiment, with its report and its record of users."""
    await service.write(delete, name)
