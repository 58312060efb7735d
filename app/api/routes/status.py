from typing_extensions import TypedDict

from app.api.routing import TheService, new_router
from app.data.fields import iso_or_none
from app.errors import Unavailable
from app.store import state
from app.store.transaction import Read

router = new_router("status")


class Alive(TypedDict):
    status: str


class Readiness(TypedDict):
    status: str
    database: bool
    model_version: str | None


class Stats(TypedDict):
    ratings: int
    events: int
    users: int
    items: int
    rating_scale: tuple[float, float]
    model_version: str | None
    model_fault: str | None
    next_retrain: str | None


@router.get("/health/live")
async def alive() -> Alive:
    """The process answers."""
    return {"status": "alive"}


@router.get("/health/ready")
async def ready(service: TheService) -> Readiness:
    """The service can answer: it has a database, a model or both."""
    live = service.live
    if not live.reachable and live.snapshot.version is None:
        raise Unavailable("there is neither a database nor a model to answer from")
    return {"status": "ready", "database": live.reachable, "model_version": live.snapshot.version}


@router.get("/admin/stats")
async def stats(service: TheService) -> Stats:
    """What the store holds, and what this worker serves."""

    def read(transaction: Read) -> tuple[state.State, state.Counts]:
        return state.get(transaction), state.counts(transaction)

    current, counts = await service.read(read)
    return {
        "ratings": counts.ratings,
        "events": counts.events,
        "users": counts.users,
        "items": counts.items,
        "rating_scale": (current.scale.low, current.scale.high),
        "model_version": (await service.live.current()).version,
        "model_fault": service.live.fault,
        "next_retrain": iso_or_none(current.next_tick),
    }
