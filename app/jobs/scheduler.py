"""Queues retrains and expires old data. Any number of schedulers may share a store: each tick is taken once."""

import logging
import threading
from collections.abc import Callable

from app.config import Settings
from app.data.fields import DAY, now
from app.errors import Unavailable
from app.jobs import retention
from app.jobs.schedule import Schedule
from app.jobs.unusable_version import retrain_if_unusable
from app.snapshots.folder import Snapshots
from app.store import jobs, state, versions
from app.store.engine.database import Database
from app.store.engine.transaction import Read, Write

SCHEDULED = {"scheduled": True}
_MAX_LOOKS = 5  # at first data that is still arriving, before training on it anyway

log = logging.getLogger("nextpick.scheduler")


class Scheduler:
    def __init__(self, database: Database, schedule: Schedule | None, settings: Settings) -> None:
        self._database, self._schedule = database, schedule
        self._snapshots, self._keep_events_days = Snapshots(settings), settings.keep_events_days
        self._stopping = threading.Event()
        self._due = schedule(now()) if schedule else None
        self._last_seen, self._looks = 0, 0

    def start(self) -> None:
        _attempt(lambda: self._database.write(state.put, next_tick=self._due))
        if self._schedule:
            _attempt(lambda: retrain_if_unusable(self._database, self._snapshots))
            self._repeat(self.tick_if_due, 0.25)
            self._repeat(self._look_for_first_data, 1)
        self._repeat(lambda: retention.sweep(self._database, self._snapshots), 3600)
        if days := self._keep_events_days:
            self._repeat(lambda: retention.expire_events(self._database, days), 3600)

    def stop(self) -> None:
        self._stopping.set()

    def tick_if_due(self) -> None:
        """Take the tick that has passed, if one has. The next is worked out afresh, so a clock may jump either way."""
        assert self._schedule and self._due
        tick, self._due = self._due, self._schedule(now())
        if self._due > tick:
            self._database.write(take_tick, tick, self._due)
            retrain_if_unusable(self._database, self._snapshots)
        elif self._due < tick:
            self._database.write(state.put, next_tick=self._due)

    def _repeat(self, action: Callable[[], object], seconds: float) -> None:
        def loop() -> None:
            while not self._stopping.is_set():
                _attempt(action)
                self._stopping.wait(seconds)

        threading.Thread(target=loop, name="scheduler", daemon=True).start()

    def _look_for_first_data(self) -> None:
        """Queue the first retrain as soon as the writing pauses, without waiting for a tick."""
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
    if tick <= (current.last_tick or 0) <= following:  # a later one was taken by a clock that ran ahead
        return
    state.put(transaction, last_tick=tick, next_tick=following)
    live = versions.live(transaction)
    changed = live is None or live.sequence < current.sequence
    if changed and not current.pinned and _ready(transaction) and not _just_rejected(transaction, current.sequence):
        jobs.submit(transaction, jobs.RETRAIN, SCHEDULED)


def _just_rejected(transaction: Write, sequence: int) -> bool:
    """Whether the same data was rejected within a day. It is tried daily, which repeats the warning."""
    return any(
        (job.result or {}).get("rejected_since")
        and job.sequence == sequence
        and 0 <= transaction.now - job.created < DAY
        for job in jobs.recent(transaction, 1, jobs.RETRAIN)
    )


def _ready(transaction: Read) -> bool:
    """Whether there is data and no job is under way. During an import, a run would see only part of the file."""
    busy = any(jobs.unfinished(transaction, kind) for kind in (jobs.RETRAIN, jobs.IMPORT))
    return state.has_interactions(transaction) and not busy


def _untried(transaction: Read) -> bool:
    """Whether there is no model yet, and no run has been tried on the present data."""
    current, last = state.get(transaction), jobs.recent(transaction, 1, jobs.RETRAIN)
    return not current.live_version and _ready(transaction) and not (last and last[0].sequence == current.sequence)


def _queue_if_untried(transaction: Write) -> None:
    if _untried(transaction):
        jobs.submit(transaction, jobs.RETRAIN, SCHEDULED)


def _attempt(action: Callable[[], object]) -> None:
    try:
        action()
    except Unavailable as error:
        log.debug("skipped: %s", error)
    except Exception:
        log.exception("the scheduler met an error, and goes on")
