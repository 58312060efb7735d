"""The Prometheus metrics: this server's traffic, and what the store says of training and results."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from typing import TypeVar

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from app.api.traffic import BOUNDS, Durations, TrafficTotals, added
from app.serving.live_version import LiveVersion
from app.serving.results import Results
from app.store.feeds.overview import Training

_Labels = TypeVar("_Labels", bound=tuple[str, ...])

_MAX_TYPES = 20  # for each scenario: senders choose the types, and each is a series that Prometheus must keep


class _FixedMetrics(Collector):
    def __init__(self, metrics: list[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> Iterable[Metric]:
        return self._metrics


def exposition(totals: TrafficTotals, live: LiveVersion, training: Training | None, results: Results | None) -> bytes:
    """Return the metrics in Prometheus's text format. `training` is None while the database is away."""
    metrics = [*_of_traffic(totals), *_of_serving(live, training is not None)]
    if results:
        metrics += _of_results(results)
    return generate_latest(_FixedMetrics(metrics + (list(_of_training(training)) if training else [])))


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"nextpick_{name}", meaning, value)


def _gauges(name: str, meaning: str, labels: list[str], values: Mapping[_Labels, float]) -> Metric:
    family = GaugeMetricFamily(f"nextpick_{name}", meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family


def _of_traffic(totals: TrafficTotals) -> Iterator[Metric]:
    requests = CounterMetricFamily("nextpick_requests", "Requests answered.", labels=["method", "route", "status"])
    by_route: dict[tuple[str, str], list[Durations]] = defaultdict(list)
    for (method, route, status), durations in sorted(totals.requests.items()):
        requests.add_metric([method, route, str(status)], sum(durations[:-1]))
        by_route[method, route].append(durations)
    yield requests

    # A labelled series appears only with its first request, which `rate` cannot see. This one is there from the start.
    errors = sum(sum(durations[:-1]) for (_, _, status), durations in totals.requests.items() if status >= 500)
    yield CounterMetricFamily("nextpick_server_errors", "Replies with a status of 500 or more.", errors)

    times = HistogramMetricFamily("nextpick_request_duration_seconds", "Time to answer.", labels=["method", "route"])
    bounds = [floatToGoString(bound) for bound in (*BOUNDS, float("inf"))]  # type: ignore[no-untyped-call]
    for labels, many in by_route.items():
        *counts, seconds = added(many)
        times.add_metric(labels, list(zip(bounds, accumulate(counts), strict=True)), seconds)
    yield times

    answers = CounterMetricFamily(
        "nextpick_answers", "Predictions and list entries, by where they came from.", labels=["task", "source"]
    )
    for task, sources in totals.sources.items():
        for source, count in sorted(sources.items()):
            answers.add_metric([task, source], count)
    yield answers


def _of_serving(live: LiveVersion, database_up: bool) -> Iterator[Metric]:
    yield _gauge("database_up", "1 if the database answered this scrape.", database_up)
    yield _gauge("model_fault", "1 if the version that should be live would not load.", live.fault is not None)
    if version := live.snapshot.version:
        yield _gauges("model_info", "The version being served.", ["version"], {(version,): 1})


def _of_training(training: Training) -> Iterator[Metric]:
    yield _gauge("ratings_since_training", "Ratings and events stored since the live version's.", training.untrained)
    yield _gauge(
        "rejected_runs", "Retrains rejected since the last that succeeded.", training.since_success["rejected"]
    )
    yield _gauge("failed_runs", "Retrains that failed since the last that succeeded.", training.since_success["failed"])
    yield _gauge("rollback_held", "1 while a rollback holds back scheduled retrains.", training.pinned)
    yield _gauges("jobs", "The jobs on record.", ["kind", "status"], dict(training.jobs))
    if live := training.live:
        yield _gauge("model_age_seconds", "Since the live version's data was read.", time.time() - live.created / 1000)
        reports = live.report["models"]
        yield _gauges(
            "model_fit_seconds",
            "What each model of the live version took to fit.",
            ["model"],
            {(name,): reports[name]["fit_seconds"] for name in reports},
        )


def _of_results(results: Results) -> Iterator[Metric]:
    """These are gauges, since an erasure or a delete lowers them."""
    scenarios = results["scenarios"]
    lists = {(each["scenario"],): each["lists"] for each in scenarios}
    events: Counter[tuple[str, str]] = Counter()
    for each in scenarios:
        for place, (name, count) in enumerate(Counter(each["events"]).most_common()):
            events[each["scenario"], name if place < _MAX_TYPES else "other"] += count
    values = {(each["scenario"],): each["value"] for each in scenarios}
    yield _gauges("lists_served", "Lists served by all replicas.", ["scenario"], lists)
    yield _gauges("list_events", "Events credited to lists.", ["scenario", "type"], events)
    yield _gauges("list_value", "The summed value of the events credited to lists.", ["scenario"], values)
