"""Lists on real logs, as a site would ask for them, beside counting and implicit."""

import math
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import list_tasks
from benchmarks.list_peers import COUNTED_DAYS, IMPLICIT_SETTINGS, Counting, Implicit, Service
from benchmarks.list_tasks import Task
from benchmarks.logs import read_items, read_log
from benchmarks.report import Row
from tests.support.server import Server

_TEXT_MODEL = "Xenova/all-MiniLM-L6-v2"
# Each task, its logs and the service's settings.
TASKS = {
    "replay": (list_tasks.replay, ("deskdrop", "movietweetings", "online-retail", "amazon-music", "ml-1m"), {}),
    "next-basket": (list_tasks.next_basket, ("tafeng", "online-retail"), {}),
    "buy-again": (list_tasks.buy_again, ("tafeng", "online-retail"), {}),
    "session": (list_tasks.session, ("diginetica",), {}),
    "cart": (list_tasks.cart, ("online-retail",), {}),
    "next-item": (list_tasks.next_item, ("beauty", "ml-1m-watched"), {}),
    "new-items": (list_tasks.new_items, ("ml-1m", "beauty"), {}),
    "new-items-encoded": (list_tasks.new_items, ("ml-1m", "beauty"), {"text_model": _TEXT_MODEL}),
}


def run(options, scratch: Path) -> Iterator[Row]:
    if options.peers and not find_spec("implicit"):
        raise SystemExit("implicit is not installed here: install it, or pass --peers ''")
    for name, (make, logs, settings) in TASKS.items():
        for log in logs:
            if not any(map(options.wants, (name, log, f"{name}:{log}"))):
                continue
            task = make(read_log(options.data, log), options.data)
            scale = {"rating_scale": f"0..{task.log['rating'].max():g}"} if "rating" in task.log.columns else {}
            server = Server(scratch / f"{name}-{log}", **scale, **settings)
            try:
                service = Service(task, server, read_items(options.data, log))
                ours = grade(task, service)
            finally:
                server.stop()
            counted = [grade(task, Counting(task, days)) for days in COUNTED_DAYS]
            with threadpool_limits(1, "blas"):  # as implicit's documentation asks
                usable = IMPLICIT_SETTINGS if options.peers and not task.candidates else ()
                peers = [grade(task, Implicit(task, *each)) for each in usable]
            for metric in task.metrics:
                best = {
                    title: f"{max(each[metric] for each in tried):.4f}" if tried else ""
                    for title, tried in {"Nextpick": [ours], "Counting": counted, "implicit": peers}.items()
                }
                cells = {"Task": name, "Log": log, "Measure": f"{metric}@{task.n}", "Lists": f"{len(task.questions):,}"}
                yield Row(cells | best | {"Rejected retrains": str(service.rejected)})


def grade(task: Task, recommender: Service | Counting | Implicit) -> dict[str, float]:
    """Put the task's questions in order, each after just the part of the log that precedes it."""
    between_trainings = math.ceil(len(task.questions) / task.trainings)
    discounts, grades = 1 / np.log2(np.arange(task.n) + 2), []
    for number, question in enumerate(task.questions):
        recommender.advance(len(task.log) if question.after is None else question.after)
        if number % between_trainings == 0:
            recommender.train()
        wanted = set(question.wanted)
        hits = [place for place, item in enumerate(recommender.answer(question)) if item in wanted]
        ndcg = discounts[hits].sum() / discounts[: len(wanted)].sum()
        grades.append((ndcg, len(hits) / len(wanted), 1 / (hits[0] + 1) if hits else 0))
    return dict(zip(("nDCG", "Recall", "MRR"), np.mean(grades, axis=0), strict=True))
