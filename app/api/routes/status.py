from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from app.api.routing import TheService, new_router
from app.data.fields import iso, iso_or_none
from app.errors import Unavailable
from app.store import state, versions
from app.store.engine.transaction import Read
from app.store.feeds import overview

router = new_router("status")


class Alive(TypedDict):
    status: str


class Readiness(TypedDict):
    status: str
    database: bool
    model_version: str | None


class Rejection(TypedDict):
    since: str
    verdict: str


class Stats(TypedDict):
    ratings: int
    events: int
    users: int
    items: int
    changes: Annotated[int, Field(description="Rises with every write that changes the data.")]
    rating_scale: Annotated[list[float], Field(min_length=2, max_length=2, description="The lowest and the highest.")]
    model_version: str | None
    model_fault: Annotated[str | None, Field(description="Why the version that should be live is not.")]
    ratings_since_training: Annotated[int, Field(description="Events count too.")]
    next_retrain: str | None
    pinned: Annotated[bool, Field(description="A rollback holds the live version.")]
    rejection: Annotated[Rejection | None, Field(description="Set while the quality check is rejecting retrains.")]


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

    def read(transaction: Read) -> tuple[state.State, state.Counts, int, versions.StoredRejection | None]:
        untrained = overview.training(transaction).untrained
        return state.get(transaction), state.counts(transaction), untrained, versions.rejection(transaction)

    current, counts, untrained, rejection = await service.read(read)
    return {
        "ratings": counts.ratings,
        "events": counts.events,
        "users": counts.users,
        "items": counts.items,
        "changes": current.sequence,
        "rating_scale": list(current.scale),
        "model_version": (await service.live.current()).version,
        "model_fault": service.live.fault,
        "ratings_since_training": untrained,
        "next_retrain": iso_or_none(current.next_tick),
        "pinned": current.pinned,
        "rejection": {"since": iso(rejection.since), "verdict": rejection.verdict} if rejection else None,
    }
