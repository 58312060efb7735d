import asyncio
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated, Any, get_args

from fastapi import Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.requests import ClientDisconnect

from app.api.bodies import Malformed
from app.api.routes.jobs import JOB_REPLIES, Job, job_reply
from app.api.routing import Closed, TheService, new_router
from app.data.fields import Label
from app.errors import NotFound, Unavailable
from app.files import subprocess_tasks
from app.files.options import HELP, ExportKind, Format, Kind, ReadOptions, check_size
from app.files.scratch import scratch_folder
from app.processes import run_in_subprocess


async def _check_kind(request: Request) -> None:
    kinds = get_args(ExportKind if request.method == "GET" else Kind)
    if request.path_params["kind"] not in kinds:
        raise NotFound(f"kind: must be one of {', '.join(kinds)}")


router = new_router("administration", Depends(_check_kind))

_MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/x-ndjson", "parquet": "application/vnd.apache.parquet"}
_FILE = {"schema": {"type": "string", "format": "binary"}}
_UPLOAD = {"requestBody": {"required": True, "content": {"application/octet-stream": _FILE}}}
_DOWNLOAD: dict[int | str, dict[str, Any]] = {200: {"content": dict.fromkeys(_MEDIA_TYPES.values(), _FILE)}}
_BLOCK_BYTES = 1 << 20

_file_processes = asyncio.Semaphore(2)  # bounds the memory that one worker's file processes take


class ImportQuery(ReadOptions):
    dry_run: bool = Field(False, description=HELP["dry_run"])
    name: Label | None = Field(None, description="The file's name, which the summary keeps.")
    wait: bool = Field(False, description="Answer when the rows are stored.")


class ExportQuery(Closed):
    format: Format = "csv"


@router.post("/admin/import/{kind}", status_code=202, response_model=Job, responses=JOB_REPLIES, openapi_extra=_UPLOAD)
async def import_file(
    service: TheService, request: Request, kind: Kind, query: Annotated[ImportQuery, Query()]
) -> Response:
    """Import the file that is the request's body. It is checked whole before the reply; a job then stores it."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Malformed("send the file itself as the body, and not as a form: curl --data-binary @FILE")
    options = ReadOptions.model_construct(**query.model_dump(exclude={"dry_run", "name", "wait"}))
    with scratch_folder(service.settings) as scratch:
        await _receive(request, scratch / "upload", service.settings.max_import_bytes)
        async with _file_processes:
            arguments = service.settings, kind, scratch / "upload", options, query.dry_run, query.name
            job = await run_in_subprocess(subprocess_tasks.accept_upload, *arguments)
    return await job_reply(service, job, query.wait or query.dry_run)


@router.get("/admin/export/{kind}", response_class=Response, responses=_DOWNLOAD)
async def export_file(service: TheService, kind: ExportKind, query: Annotated[ExportQuery, Query()]) -> Response:
    """Every row of that kind. Ratings, events, items and users import again unchanged."""
    name = f"{kind}.{query.format}"
    # Written whole first, so that a failure is an error and not a short file, and a slow client holds no transaction.
    with scratch_folder(service.settings) as scratch:
        async with _file_processes:
            await run_in_subprocess(subprocess_tasks.export_to, service.settings, kind, query.format, scratch / name)
        size, file = (scratch / name).stat().st_size, (scratch / name).open("rb")  # open, it outlasts its folder

    async def blocks() -> AsyncIterator[bytes]:
        with file:
            while block := await asyncio.to_thread(file.read, _BLOCK_BYTES):
                yield block

    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Content-Length": str(size)}
    return StreamingResponse(blocks(), headers=headers, media_type=_MEDIA_TYPES[query.format])


async def _receive(request: Request, path: Path, limit: int) -> None:
    check_size(int(request.headers.get("content-length", 0)), limit)
    try:
        with path.open("wb") as file:
            async for chunk in request.stream():
                check_size(file.tell() + len(chunk), limit)
                await asyncio.to_thread(file.write, chunk)
    except ClientDisconnect:
        raise Malformed("the connection closed before the body was whole") from None
    except OSError as error:
        raise Unavailable(f"the data folder cannot take the file: {error.strerror}", "no_room") from None
