"""Queues retrains and expires versions. Any number of schedulers may share a store: each tick is taken once."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from app.config import Settings
from app.data.fields import DAY
from app.errors import Unavailable
from app.jobs import retention
from app.snapshots.folder import Snapshots
from app.store import jobs, state, versions
from app.store.engine.database import Database
from app.store.engine.transaction import Read, Write

SCHEDULED = {"scheduled": True}
_MAX_LOOKS = 5  # at first data that is still arriving, before training on it anyway

log = logging.getLogger("nextpick.scheduler")


class Scheduler:
    def __init__(self, database: Database, trigger: BaseTrigger | None, settings: Settings) -> None:
        self._database, self._trigger = database, trigger
        self._snapshots = Snapshots(settings)
        self._clock = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None, "coalesce": True})
        self._last_seen, self._looks = 0, 0

    def start(self) -> None:
        if self._trigger:
            self._due = self._upcoming()
            self._clock.add_job(_surviving_outages, self._trigger, [self._tick])
            self._clock.add_job(_surviving_outages, "interval", [self._look_for_first_data], seconds=1, id="first")
        _surviving_outages(lambda: self._database.write(state.put, next_tick=self._due if self._trigger else None))
        self._clock.add_job(_surviving_outages, "interval", [self._sweep], hours=1, next_run_time=datetime.now(UTC))
        self._clock.start()

    def stop(self) -> None:
        self._clock.shutdown(wait=False)

    def _upcoming(self) -> int:
        assert self._trigger
        return round(float(self._trigger.get_next_fire_time(None, datetime.now(UTC)).timestamp()) * 1000)

    def _tick(self) -> None:
        tick, self._due = self._due, self._upcoming()
        self._database.write(take_tick, tick, self._due)

    def _sweep(self) -> None:
        retention.sweep(self._database, self._snapshots)

    def _look_for_first_data(self) -> None:
        """The first model does not wait for a tick, only for a pause in the writing."""
        current = self._database.read(state.get)
        if current.live_version or current.sequence == 0:
            return
        self._looks += 1
        if current.sequence == self._last_seen or self._looks >= _MAX_LOOKS:
            self._looks = 0
            if self._database.read(_untried):
                self._database.write(_queue_if_untried)
        self._last_seen = current.sequence


def take_tick(transaction: Write, tick: int, following: int) -> None:
    """Queue a run, unless this tick has been taken, nothing has changed, or a rollback holds."""
    current = state.get(transaction)
    if (current.last_tick or 0) >= tick:
        return
    state.put(transaction, last_tick=tick, next_tick=following)
    live = versions.live(transaction)
    changed = live is None or live.sequence < current.sequence
    if changed and not current.pinned and _ready(transaction) and not _just_rejected(transaction, current.sequence):
        jobs.submit(transaction, jobs.RETRAIN, SCHEDULED)


def _just_rejected(transaction: Write, sequence: int) -> bool:
    """The same data would be rejected again, so it is tried only daily, which repeats the warning."""
    return any(
        (job.result or {}).get("rejected_since") and job.sequence == sequence and transaction.now - job.created < DAY
        for job in jobs.recent(transaction, 1, jobs.RETRAIN)
    )


def _ready(transaction: Read) -> bool:
    """During an import, a run would see only a part of the file."""
    busy = any(jobs.unfinished(transaction, kind) for kind in (jobs.RETRAIN, jobs.IMPORT))
    return state.has_interactions(transaction) and not busy


def _untried(transaction: Read) -> bool:
    """A first run that failed is tried again at the next tick, or sooner if the data changes."""
    current, last = state.get(transaction), jobs.recent(transaction, 1, jobs.RETRAIN)
    return not current.live_version and _ready(transaction) and not (last and last[0].sequence == current.sequence)


def _queue_if_untried(transaction: Write) -> None:
    if _untried(transaction):
        jobs.submit(transaction, jobs.RETRAIN, SCHEDULED)


def _surviving_outages(action: Callable[[], None]) -> None:
    try:
        action()
    except Unavailable as error:
        log.debug("skipped: %s", error)
