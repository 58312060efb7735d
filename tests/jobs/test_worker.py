"""Retrain jobs, with real processes."""

import threading

import psutil

from tests.support.load import PAIR, served_version, slow_job
from tests.support.samples import checkerboard
from tests.support.server import eventually


def start_slow_job(server):
    job_id = slow_job(server)
    [child] = [each for each in psutil.Process(server.process.pid).children() if "spawn_main" in str(each.cmdline())]
    return job_id, child


def test_a_default_run_fits_the_core_models_and_a_restart_serves_them(serve, database_url):
    server = serve(database_url=database_url)
    server.call("POST", "/ratings", checkerboard())
    job = server.retrain()
    assert {"popular", "baseline", "item_knn", "bias_svd", "svdpp"} <= set(job["models"])
    before = server.call("GET", "/users/u0/recommendations", track="false")
    assert before["model_version"] == job["model_version"]
    server.stop()

    restarted = serve(database_url=database_url)
    assert restarted.call("GET", "/users/u0/recommendations", track="false") == before
    assert len(restarted.call("GET", "/admin/jobs")["jobs"]) == 1


def test_a_killed_or_cancelled_fit_leaves_the_old_model_live(serve):
    server = serve()
    server.call("POST", "/ratings", checkerboard())
    version = server.retrain()["model_version"]

    job_id, child = start_slow_job(server)
    child.kill()
    assert "SIGKILL" in eventually(lambda: server.call("GET", f"/admin/jobs/{job_id}")["error"])
    assert server.call("GET", f"/admin/jobs/{job_id}")["status"] == "failed"

    job_id, child = start_slow_job(server)
    assert 0 < server.call("GET", f"/admin/jobs/{job_id}")["progress"] < 1
    server.call("DELETE", f"/admin/jobs/{job_id}")
    eventually(lambda: not child.is_running())
    assert server.call("GET", f"/admin/jobs/{job_id}")["status"] == "cancelled"
    assert served_version(server) == version


def test_an_empty_store_and_bad_settings_say_why(serve):
    server = serve()
    job = server.call("POST", "/admin/retrain", wait="true")
    assert job["status"] == "failed" and "nothing to train on" in job["error"]
    for models, cause in [({"magic": {}}, "bias_svd"), ({"svdpp": {"factors": 0}}, "factors")]:
        reply = server.post("/admin/retrain", json={"models": models})
        assert reply.status_code == 422 and cause in reply.json()["detail"]


def test_every_worker_swaps_with_no_failed_request(serve):
    server = serve("--workers", 2)
    server.call("POST", "/ratings", checkerboard())
    server.retrain()
    statuses, done = [], threading.Event()

    def read():
        while not done.wait(0.005):
            statuses.append(server.get("/predict", params=PAIR, headers={"Connection": "close"}).status_code)

    reader = threading.Thread(target=read)
    reader.start()
    try:
        version = server.retrain(models={"bias_svd": {}}, only=True, force=True)["model_version"]
        replies = [server.get("/predict", params=PAIR, headers={"Connection": "close"}) for _ in range(30)]
    finally:
        done.set()
        reader.join()
    assert {reply.json()["model_version"] for reply in replies} == {version}
    assert set(statuses) == {200}


def test_the_first_model_needs_no_request_and_no_tick(serve):
    server = serve(retrain_every="0 0 29 2 *")
    server.call("POST", "/ratings", checkerboard())
    eventually(lambda: server.get("/predict", params=PAIR).is_success)


def test_the_schedule_retrains_after_a_change(serve):
    server = serve(retrain_every="1s", models="bias_svd")
    server.call("POST", "/ratings", checkerboard())
    first = eventually(lambda: server.call("GET", "/admin/stats")["model_version"])
    server.call("POST", "/ratings", {**PAIR, "rating": 5})
    eventually(lambda: served_version(server) != first)
