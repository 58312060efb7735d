import asyncio
import time
from contextlib import suppress
from typing import Annotated

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import Field
from typing_extensions import TypedDict

from app.api import traffic
from app.api.distributions import Distributions, distributions
from app.api.routing import TheService, new_router
from app.data.fields import iso
from app.errors import Unavailable
from app.store.feeds import overview

router = new_router("status")

_MAX_WAIT_SECONDS = 0.8  # for the database, before the metrics go without its figures


class Latency(TypedDict):
    requests: int
    median_ms: float | None
    p99_ms: float | None


class Slot(Latency):
    start: str


class RouteLoad(Latency):
    method: str
    route: str
    errors: Annotated[int, Field(description="Replies with a status of 400 or more.")]


class RecentTraffic(TypedDict):
    slot_seconds: int
    slots: Annotated[list[Slot], Field(description="The last 15 minutes. The last slot is still filling.")]
    routes: Annotated[list[RouteLoad], Field(description="Since the server started, busiest first.")]


def _latency(durations: traffic.Durations) -> Latency:
    median, p99 = (traffic.quantile(durations, share) for share in (0.5, 0.99))
    return {
        "requests": int(sum(durations[:-1])),
        "median_ms": median and round(median * 1000, 3),
        "p99_ms": p99 and round(p99 * 1000, 3),
    }


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(service: TheService, request: Request) -> Response:
    """Prometheus metrics. Counts cover every worker of this server."""
    from app.api.metrics import exposition  # prometheus_client would slow every start

    training, results = None, request.app.state.result_totals
    if service.live.reachable:
        with suppress(Unavailable, TimeoutError):
            training = await asyncio.wait_for(service.read(overview.training), _MAX_WAIT_SECONDS)
    if training:
        await results.refresh(service, _MAX_WAIT_SECONDS)
    text = exposition(request.app.state.traffic.totals(), service.live, training, results.latest)
    return Response(text, media_type="text/plain; version=0.0.4")


@router.get("/admin/traffic")
async def recent_traffic(request: Request) -> RecentTraffic:
    """Request rate and latency. It covers the data and serving routes, on every worker of this server."""
    totals: traffic.TrafficTotals = request.app.state.traffic.totals()
    step = traffic.SLOT_SECONDS
    last = int(time.time()) // step * step
    slots: list[Slot] = [
        {"start": iso(start * 1000), **_latency(totals.recent.get(start, traffic.NO_DURATIONS))}
        for start in range(last - (traffic.SLOTS - 1) * step, last + 1, step)
    ]
    routes: list[RouteLoad] = []
    for method, route in sorted({key[:2] for key in totals.requests if traffic.is_from_site(key[1])}):
        by_status = {key[2]: each for key, each in totals.requests.items() if key[:2] == (method, route)}
        errors = int(sum(sum(each[:-1]) for status, each in by_status.items() if status >= 400))
        routes.append(
            {"method": method, "route": route, "errors": errors, **_latency(traffic.added(by_status.values()))}
        )
    return {"slot_seconds": step, "slots": slots, "routes": sorted(routes, key=lambda each: -each["requests"])}


@router.get("/admin/distributions")
async def get_distributions(service: TheService) -> Distributions:
    """Ratings by value, and ratings and events over time."""
    return await service.read(distributions)
