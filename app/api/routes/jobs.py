from typing import Annotated, Any, Literal, NotRequired, Self

from fastapi import Body, Query, Response
from pydantic import Field, StrictBool, model_validator
from typing_extensions import TypedDict

from app.api.routes.models import check_fittable
from app.api.routing import Closed, JsonReply, TheService, new_router
from app.data.fields import iso, iso_or_none
from app.data.records import UndoCounts
from app.files.options import Summary
from app.jobs.retrain_report import RetrainReport
from app.serving.service import Service
from app.store import jobs

router = new_router("administration")


class Job(RetrainReport):
    job_id: str
    kind: str
    status: jobs.Status
    progress: float
    stage: str | None
    created: str
    started: str | None
    finished: str | None
    model_version: str | None
    rejected_since: NotRequired[str | None]
    summary: NotRequired[Summary]
    undo: NotRequired[UndoCounts]
    undoes: NotRequired[Annotated[str, Field(description="Of an undo: the import's job.")]]
    request: NotRequired[Annotated[dict[str, Any], Field(description="Of a retrain: what was asked for.")]]
    error: str | None


class Jobs(TypedDict):
    jobs: list[Job]


class RetrainBody(Closed):
    models: dict[str, dict[str, Any]] = Field(
        {}, description="Models to add to this and later runs, with their settings."
    )
    only: StrictBool = Field(False, description="Fit just those, this once, and take the defaults from them.")
    force: StrictBool = Field(False, description="Publish whatever the quality check says.")

    @model_validator(mode="after")
    def _only_needs_models(self) -> Self:
        if self.only and not self.models:
            raise ValueError("only: name the models to fit in `models`")
        return self


class Wait(Closed):
    wait: bool = Field(False, description="Answer when the job has ended.")


class Recent(Closed):
    limit: int = Field(50, ge=1, le=500)
    kind: Literal["retrain", "import"] | None = Field(None, description="Imports come with their undos.")


JOB_REPLIES: dict[int | str, dict[str, Any]] = {200: {"model": Job, "description": "The ended job, with `wait`"}}


def shown(job: jobs.StoredJob) -> Job:
    view: Job = {
        "job_id": job.job_id,
        "kind": "undo" if "undo" in job.request else job.kind,
        "status": job.status,
        "progress": job.progress,
        "stage": job.stage,
        "created": iso(job.created),
        "started": iso_or_none(job.started),
        "finished": iso_or_none(job.finished),
        "model_version": None,
        "models": {},
        "verdict": None,
        "error": job.error,
    }
    if job.kind == jobs.RETRAIN:
        view["request"] = job.request
    elif "undo" in job.request:
        view["undoes"] = job.request["undo"]
    return {**view, **(job.result or {})}  # type: ignore[typeddict-item]


async def job_reply(service: Service, job: jobs.StoredJob, wait: bool) -> Response:
    return JsonReply(shown(await service.job(job.job_id, wait=True))) if wait else JsonReply(shown(job), 202)


@router.post("/admin/retrain", status_code=202, response_model=Job, responses=JOB_REPLIES)
async def retrain(
    service: TheService, query: Annotated[Wait, Query()], body: Annotated[RetrainBody | None, Body()] = None
) -> Response:
    """Queue a retrain, or join an equal one that is still queued."""
    body = body or RetrainBody()
    await check_fittable(service, body.models)
    return await job_reply(service, await service.write(jobs.submit, jobs.RETRAIN, body.model_dump()), query.wait)


@router.get("/admin/jobs")
async def list_jobs(service: TheService, query: Annotated[Recent, Query()]) -> Jobs:
    """The latest jobs, newest first."""
    return {"jobs": [shown(job) for job in await service.read(jobs.recent, query.limit, query.kind)]}


@router.get("/admin/jobs/{job_id}")
async def get_job(service: TheService, job_id: str) -> Job:
    """One job, with its progress."""
    return shown(await service.job(job_id))


@router.delete("/admin/jobs/{job_id}", status_code=204)
async def cancel_job(service: TheService, job_id: str) -> None:
    """Cancel a job that has not ended. The live version stays. A job that has already ended gives 409."""
    await service.write(jobs.cancel, job_id)
