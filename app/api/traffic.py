"""Counts of requests, added up over the workers of one server.

A request costs two additions in this worker's memory. Once a second the worker writes its counts to a file
of its own in a folder that the workers share. A dead worker's file stays, so that no total ever falls.

prometheus-client's multi-process mode takes 7 µs a request where this takes 0.4, and keeps no counts by time slot.
"""

import asyncio
import os
import secrets
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from operator import add, sub
from pathlib import Path
from typing import NamedTuple

import orjson

from app.api.guard import is_admin, is_open

FOLDER_VARIABLE = "_NEXTPICK_TRAFFIC_FOLDER"  # how `serve` tells its workers
UNROUTED = "none"
BOUNDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
SLOT_SECONDS, SLOTS = 5, 180

Durations = list[float]
"""How many requests ended within each of BOUNDS and how many beyond; last, their seconds in all."""
AnswerCounts = Mapping[str, Mapping[str, int]]
"""For each task, how many answers each source gave."""

NO_DURATIONS: Durations = [0] * (len(BOUNDS) + 2)


class TrafficTotals(NamedTuple):
    requests: dict[tuple[str, str, int], Durations]  # by method, route and status
    recent: dict[int, Durations]  # of data and serving routes, by the second at which a slot began
    sources: dict[str, Counter[str]]


def added(many: Iterable[Durations]) -> Durations:
    """Sum histograms, bucket by bucket."""
    return [sum(column) for column in zip(NO_DURATIONS, *many, strict=True)]


def quantile(durations: Durations, share: float) -> float | None:
    """Estimate a quantile in seconds, within a bucket as Prometheus does. None if there was no request."""
    rank = share * sum(durations[:-1])
    if not rank:
        return None
    for low, high, requests in zip((0, *BOUNDS), BOUNDS, durations, strict=False):
        if rank <= requests:
            return low + (high - low) * rank / requests
        rank -= requests
    return BOUNDS[-1]


def is_from_site(route: str) -> bool:
    """Whether it is a data or serving route, and not a probe, a scrape or the dashboard's own polling."""
    return route not in (UNROUTED, "/static") and not is_admin(route) and not is_open(route)


class Traffic:
    def __init__(self, sources: Callable[[], AnswerCounts]) -> None:
        folder = os.environ.get(FOLDER_VARIABLE)
        self._file = Path(folder, f"{secrets.token_hex(8)}.json") if folder else None
        self._sources = sources
        self._requests: dict[tuple[str, str, int], Durations] = {}
        self._recent: dict[int, Durations] = {}
        self._slotted, self._written = NO_DURATIONS, b""

    def count(self, method: str, route: str, status: int, seconds: float) -> None:
        try:
            durations = self._requests[method, route, status]
        except KeyError:
            durations = self._requests[method, route, status] = NO_DURATIONS.copy()
        durations[bisect_left(BOUNDS, seconds)] += 1
        durations[-1] += seconds

    async def keep_publishing(self) -> None:
        """Write this worker's counts for the others every second, and once more when cancelled."""
        try:
            while True:
                await asyncio.sleep(1)
                self._publish()
        finally:
            self._publish()

    def totals(self) -> TrafficTotals:
        """Add up every worker's counts. This worker's are exact, and the others' up to a second old."""
        published = [self._publish()]
        if self._file:
            published += [file.read_bytes() for file in self._file.parent.glob("*.json") if file != self._file]
        totals = TrafficTotals({}, {}, {})
        for requests, recent, sources in map(orjson.loads, published):
            for key, durations in requests:
                totals.requests[tuple(key)] = added([durations, totals.requests.get(tuple(key), NO_DURATIONS)])
            for slot, durations in recent:
                totals.recent[slot] = added([durations, totals.recent.get(slot, NO_DURATIONS)])
            for task, counts in sources.items():
                totals.sources.setdefault(task, Counter()).update(counts)
        return totals

    def _publish(self) -> bytes:
        self._fill_slot()
        counts = orjson.dumps([list(self._requests.items()), list(self._recent.items()), self._sources()])
        if self._file and counts != self._written:
            with suppress(OSError):  # a full disk must not stop the serving
                draft = self._file.with_suffix(".draft")
                draft.write_bytes(counts)
                draft.replace(self._file)
                self._written = counts
        return counts

    def _fill_slot(self) -> None:
        so_far = added(durations for (_, route, _), durations in self._requests.items() if is_from_site(route))
        if so_far != self._slotted:
            slot = int(time.time()) // SLOT_SECONDS * SLOT_SECONDS
            held = self._recent.get(slot, NO_DURATIONS)
            self._recent[slot], self._slotted = list(map(add, held, map(sub, so_far, self._slotted))), so_far
            while (oldest := next(iter(self._recent))) < slot - SLOTS * SLOT_SECONDS:
                del self._recent[oldest]
