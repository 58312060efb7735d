"""Each fault is named, the last good model serves meanwhile, and the service recovers by itself."""

import errno
import resource
import shutil
import signal
import subprocess

import pytest

from app.snapshots.format import MANIFEST
from tests.support.load import PAIR, QUICK, SLOW, first_model, repeating, served_version, slow_job
from tests.support.samples import checkerboard
from tests.support.server import eventually

RATING = {"user_id": "u0", "item_id": "i1", "rating": 2}


def assert_unavailable(reply):
    assert (reply.status_code, reply.json()["code"]) == (503, "database_unavailable")
    assert reply.headers["Retry-After"]


def failure(server, request):
    job = server.call("POST", "/admin/retrain", request, wait="true")
    assert job["status"] == "failed", job
    return job["error"]


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_the_database_stops_and_returns(replicas, postgres):
    server = replicas.serve()
    version = first_model(server)
    server.call("POST", "/ratings", RATING)
    lists = {user: server.listed(user) for user in ("u0", "u1", "stranger")}

    def read():
        assert {user: server.listed(user) for user in lists} == lists
        assert served_version(server) == version

    with repeating(read):
        postgres.stop()
        try:
            assert_unavailable(server.post("/ratings", json=RATING))
            assert_unavailable(server.post("/admin/retrain"))
            eventually(lambda: not server.call("GET", "/health/ready")["database"])
            read()
        finally:
            postgres.start()
        eventually(lambda: server.call("GET", "/health/ready")["database"])
    server.call("POST", "/ratings", {**RATING, "item_id": lists["u0"][0]})
    assert lists["u0"][0] not in server.listed("u0")
    assert server.retrain(**QUICK)["model_version"] == served_version(server) != version


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_fit_that_meets_an_outage_is_published_after_it(replicas, postgres):
    server = replicas.serve()
    job_id = slow_job(server, SLOW)
    postgres.stop()
    try:
        eventually(lambda: "will start again" in server.log)
    finally:
        postgres.start()
    eventually(lambda: replicas.job(job_id).ended)
    assert server.call("GET", f"/admin/jobs/{job_id}")["model_version"] == served_version(server)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("this account may not mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with pytest.raises(OSError) as full, (disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    assert full.value.errno == errno.ENOSPC
    return disk / "filler"


def test_a_full_disk_fails_the_retrain_and_leaves_no_draft(replicas, small_disk):
    server = replicas.serve(data_dir=small_disk, snapshot_url=None)
    version, filler = first_model(server), fill(small_disk)
    assert "No space left on device" in failure(server, QUICK)
    assert served_version(server) == version
    assert [path.name for path in (small_disk / "versions").iterdir()] == [version]
    filler.unlink()
    assert server.retrain(**QUICK)["model_version"] == served_version(server)


def test_a_full_disk_under_sqlite_refuses_writes_whole_until_there_is_room(serve, small_disk):
    server = serve(data_dir=small_disk, forked=True)
    version, filler = first_model(server), fill(small_disk)
    stored, batch = server.call("GET", "/admin/stats")["ratings"], checkerboard(users=300, items=60)
    reply = server.post("/ratings", json=batch)
    assert_unavailable(reply)
    assert "disk is full" in reply.json()["detail"]
    assert server.call("GET", "/admin/stats")["ratings"] == stored
    assert served_version(server) == version and server.listed("u0")
    filler.unlink()
    server.call("POST", "/ratings", batch)
    assert server.call("GET", "/admin/stats")["ratings"] == len(batch)


def flip_a_byte(folder):
    path = max(folder.glob("*.npy"), key=lambda path: path.stat().st_size)
    content = bytearray(path.read_bytes())
    content[-1] ^= 1
    path.write_bytes(content)


DAMAGE = {
    "checksum": flip_a_byte,
    "manifest.json": lambda folder: (folder / MANIFEST).write_text('{"format": 1, "cont'),
    "missing": shutil.rmtree,
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_snapshot_is_named_while_the_last_good_one_serves(replicas, cause):
    trainer = replicas.serve()
    good, follower = first_model(trainer), replicas.serve("--no-worker")
    assert served_version(follower) == good
    follower.signal_all(signal.SIGSTOP)
    damaged = trainer.retrain(**QUICK)["model_version"]
    DAMAGE[cause](replicas.versions / damaged)
    follower.signal_all(signal.SIGCONT)

    for server in (follower, replicas.serve("--no-worker")):  # one that was running, and one that starts now
        fault = eventually(lambda server=server: server.call("GET", "/admin/stats")["model_fault"])
        assert damaged in fault and cause in fault and fault in server.log
        assert served_version(server) == good

    repaired = trainer.retrain(**QUICK)["model_version"]
    eventually(lambda: served_version(follower) == repaired)
    assert follower.call("GET", "/admin/stats")["model_fault"] is None


def test_a_fit_that_runs_out_of_memory_says_so(replicas):
    server, worker = replicas.serve("--no-worker"), replicas.worker()
    version = first_model(server)
    server.call("POST", "/ratings", [{**PAIR, "user_id": f"new{n}", "rating": n % 6} for n in range(50_000)])
    eventually(lambda: not worker.children())
    request = QUICK | {"models": {"bias_svd": {"factors": 1024, "epochs": 20}}}  # 200 MB of factors

    job_id = server.call("POST", "/admin/retrain", request)["job_id"]
    [fit] = eventually(worker.children)
    fit.rlimit(resource.RLIMIT_DATA, [fit.memory_info().data + (150 << 20)] * 2)
    assert "out of memory" in eventually(lambda: replicas.job(job_id).ended and replicas.job(job_id)).error

    eventually(lambda: not worker.children())
    job_id = slow_job(server)
    [fit] = worker.children()
    fit.kill()  # as the kernel does
    assert "out of memory" in eventually(lambda: replicas.job(job_id).error)
    assert served_version(server) == version
