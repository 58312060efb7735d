"""Clients that keep a server busy, and requests for fits of a known length."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.support.samples import checkerboard
from tests.support.server import eventually

PAIR = {"user_id": "u0", "item_id": "i0"}
QUICK = {"models": {"bias_svd": {"factors": 8, "epochs": 5}}, "only": True, "force": True}
# The first ends by itself, after some seconds. The second would take many minutes on even the smallest sample.
SLOW = {"models": {"bias_svd": {"factors": 1024, "epochs": 1000}}, "only": True, "force": True}
ENDLESS = {"models": {"als": {"factors": 512, "epochs": 1000}}, "only": True, "force": True}


@contextmanager
def repeating(*actions, pause=0.01):
    """Each action is called again and again on a thread of its own. An action's failure is raised at the end."""
    done = threading.Event()

    def repeat(action):
        while not done.wait(pause):
            action()

    with ThreadPoolExecutor(len(actions)) as threads:
        running = [threads.submit(repeat, action) for action in actions]
        try:
            yield
        finally:
            done.set()
        for each in running:
            each.result()


def first_model(server):
    """Posts ratings, trains, and returns the version."""
    server.call("POST", "/ratings", checkerboard())
    return server.retrain(**QUICK)["model_version"]


def served_version(server):
    return server.call("GET", "/predict", **PAIR)["model_version"]


def slow_job(server, request=ENDLESS):
    """The id of a retrain that is fitting, and will be for a while."""
    server.call("POST", "/ratings", checkerboard(users=400, items=100))
    job_id = server.call("POST", "/admin/retrain", request)["job_id"]
    [model] = request["models"]
    eventually(lambda: model in (server.call("GET", f"/admin/jobs/{job_id}")["stage"] or ""))
    return job_id
