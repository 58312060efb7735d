import pytest

from app.errors import Conflict
from app.store import jobs


def test_equal_requests_join_a_queued_job_but_not_a_running_one(database):
    first = database.write(jobs.submit, "k", {"a": 1})
    assert database.write(jobs.submit, "k", {"a": 1}).job_id == first.job_id
    assert database.write(jobs.submit, "k", {"a": 2}).job_id != first.job_id
    assert database.write(jobs.claim, "k").job_id == first.job_id
    assert database.write(jobs.submit, "k", {"a": 1}).job_id != first.job_id
    assert database.write(jobs.claim, "k") is None


def test_an_expired_lease_is_taken_over_and_its_holder_shut_out(database):
    database.write(jobs.submit, "k", {})
    former = database.write(jobs.claim, "k")
    database.write(jobs.amend, former, lease_until=0)
    latter = database.write(jobs.claim, "k")
    with pytest.raises(jobs.LeaseLost):
        database.write(jobs.finish, former, "succeeded")
    database.write(jobs.finish, latter, "succeeded")
    assert database.read(jobs.get, former.job_id).status == "succeeded"


def test_a_job_that_keeps_killing_workers_fails(database):
    job = database.write(jobs.submit, "k", {})
    for _ in range(jobs.MAX_ATTEMPTS):
        database.write(jobs.amend, database.write(jobs.claim, "k"), lease_until=0)
    assert database.write(jobs.claim, "k") is None
    assert "worker died" in database.read(jobs.get, job.job_id).error


def test_an_import_that_has_begun_is_neither_given_up_nor_cancelled(database):
    job = database.write(jobs.submit, jobs.IMPORT, {})
    for _ in range(jobs.MAX_ATTEMPTS + 1):
        database.write(jobs.amend, database.write(jobs.claim, jobs.IMPORT), lease_until=0)
    database.write(jobs.release, database.write(jobs.claim, jobs.IMPORT))
    with pytest.raises(Conflict):
        database.write(jobs.cancel, job.job_id)
    assert database.read(jobs.get, job.job_id).status == "queued"
