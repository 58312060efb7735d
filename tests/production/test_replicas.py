"""Several servers and workers on one database."""

import random
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.snapshots.folder import Snapshots
from app.store import jobs, versions
from app.training.retrain import retrain
from tests.support.load import PAIR, QUICK, SLOW, first_model, repeating, served_version, slow_job
from tests.support.samples import START, checkerboard
from tests.support.server import eventually


def test_starting_several_at_once_migrates_once(replicas):
    servers = [replicas.serve(wait=False) for _ in range(4)]
    for server in servers:
        eventually(server.ready)
    assert len(replicas.sql("SELECT * FROM state")) == len(replicas.sql("SELECT * FROM alembic_version")) == 1
    assert sum(server.log.count("brought the store to format") for server in servers) == 1


def test_one_retrain_is_queued_for_each_tick_however_many_schedulers_there_are(replicas):
    server = replicas.serve("--no-worker")
    server.call("POST", "/ratings", checkerboard())
    for _ in range(3):
        replicas.worker(retrain_every="1s", models="baseline")
    eventually(lambda: replicas.sql("SELECT * FROM versions"))
    ticks = set()

    def runs():
        with replicas.database.reading() as transaction:
            ticks.add(transaction.scalar("SELECT last_tick FROM state"))
            return transaction.scalar("SELECT count(*) FROM jobs")

    before = runs()
    with repeating(lambda: server.call("POST", "/ratings", {**PAIR, "rating": 4}), pause=0.1):
        after = eventually(lambda: (count := runs()) >= before + 3 and count)
    assert after - before <= (max(ticks) - min(ticks)) / 1000
    assert replicas.sql("SELECT count(*) FROM jobs WHERE attempt > 1 OR status = 'failed'") == [(0,)]


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)  # it waits out a whole lease
def test_a_dead_workers_job_is_taken_over_when_its_lease_runs_out(replicas):
    server, doomed = replicas.serve("--no-worker"), replicas.worker()
    job_id = slow_job(server)
    doomed.kill()
    lease_until = replicas.job(job_id).lease_until
    replicas.worker()
    eventually(lambda: replicas.job(job_id).attempt == 2)
    assert replicas.job(job_id).started >= lease_until - 1000  # the two are read from different clocks


def test_a_worker_that_lost_its_lease_cannot_publish(replicas):
    server, stalled = replicas.serve("--no-worker"), replicas.worker()
    job_id = slow_job(server, SLOW)
    with replicas.database.writing() as transaction:  # so that the worker is not stopped while it holds the lock
        stalled.signal_all(signal.SIGSTOP)
        jobs.amend(transaction, jobs.get(transaction, job_id), lease_until=0, request=QUICK)
    [fit] = stalled.children()
    fit.resume()  # it goes on alone, with no worker to tell it to stop
    replicas.worker()
    version = eventually(lambda: server.call("GET", f"/admin/jobs/{job_id}")["model_version"])
    eventually(lambda: not stalled.children())
    stalled.signal_all(signal.SIGCONT)
    eventually(lambda: stalled.log.count(job_id) == 2)

    assert [each.version for each in replicas.database.read(versions.history)] == [version]
    job = replicas.job(job_id)
    assert (job.status, job.attempt, job.result["models"]["bias_svd"]["settings"]["factors"]) == ("succeeded", 2, 8)
    assert served_version(server) == version


def test_the_lease_is_checked_in_the_transaction_that_publishes(replicas, settings, monkeypatch):
    replicas.serve("--no-worker").call("POST", "/ratings", checkerboard())
    database, save = replicas.database, Snapshots.save

    def save_and_be_taken_over(*arguments):
        save(*arguments)
        database.write(jobs.amend, job, lease_until=0)
        database.write(jobs.claim, jobs.RETRAIN)

    monkeypatch.setattr(Snapshots, "save", save_and_be_taken_over)
    database.write(jobs.submit, jobs.RETRAIN, QUICK)
    job = database.write(jobs.claim, jobs.RETRAIN)
    with pytest.raises(jobs.LeaseLost):
        retrain(settings, database, job)
    assert replicas.sql("SELECT live_version FROM state") == [(None,)]
    assert not database.read(versions.history)


def test_32_writers_with_overlapping_batches_leave_every_replica_equal_to_the_database(replicas, long):
    servers = [replicas.serve(), replicas.serve("--no-worker"), replicas.serve("--no-worker")]
    version = first_model(servers[0])
    users, items, batches = [f"u{n}" for n in range(30, 50)], [f"i{n}" for n in range(40)], 100 if long else 5

    def write(writer):
        chance, sent = random.Random(writer), []
        for batch in range(batches):
            rows = [
                {"user_id": user, "item_id": item, "rating": chance.randint(0, 5)}
                for user in chance.sample(users, 6)
                for item in chance.sample(items, 3)
            ]
            for row in rows:  # later than the first model's, and distinct
                row["timestamp"] = START + 10**7 + chance.randrange(10**4) * 3200 + batch * 32 + writer
            chance.choice(servers).call("POST", "/ratings", rows)
            chance.choice(servers).listed(chance.choice(users))  # fills caches that later writes must refresh
            sent += rows
        return sent

    with ThreadPoolExecutor(32) as writers:
        sent = [row for rows in writers.map(write, range(32)) for row in rows]
    newest = {
        (row["user_id"], row["item_id"]): row["rating"]
        for row in sorted(checkerboard() + sent, key=lambda row: row["timestamp"])
    }
    stored = replicas.sql(
        "SELECT user_id, item_id, rating FROM ratings"
        " JOIN users ON users.number = user_number JOIN items ON items.number = item_number"
    )
    assert {(user, item): rating for user, item, rating in stored} == newest

    def lists(server):
        return [server.call("GET", f"/users/{user}/recommendations", n=100, track="false") for user in users]

    from_database = lists(replicas.serve("--no-worker"))  # a newcomer has nothing in memory
    for reply in from_database:
        listed = {entry["item_id"] for entry in reply["items"]}
        assert listed == {item for _, item in newest if (reply["user_id"], item) not in newest}
        assert reply["model_version"] == version
    for server in servers:
        eventually(lambda server=server: lists(server) == from_database, seconds=30)
