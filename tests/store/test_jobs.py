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


def test_a_lease_from_a_clock_that_ran_ahead_holds_nothing(database):
    database.write(jobs.submit, "k", {})
    job = database.write(jobs.claim, "k")
    database.write(jobs.amend, job, lease_until=job.lease_until + 365 * 86_400_000)
    assert database.write(jobs.claim, "k").attempt == 2


def test_an_import_is_given_up_only_when_it_keeps_dying_without_advancing(database):
    job = database.write(jobs.submit, jobs.IMPORT, {})
    for tenths in [*range(jobs.MAX_IMPORT_DEATHS + 1), *[7] * jobs.MAX_IMPORT_DEATHS]:
        claimed = database.write(jobs.claim, jobs.IMPORT)
        database.write(jobs.amend, claimed, progress=tenths / 10)
        database.write(jobs.record_death, claimed, "it was killed")
    assert database.write(jobs.claim, jobs.IMPORT) is None
    ended = database.read(jobs.get, job.job_id)
    assert ended.status == "failed" and "it was killed" in ended.error and "70%" in ended.error


def test_an_import_that_has_begun_can_be_cancelled_only_once_it_has_started_again(database):
    job = database.write(jobs.submit, jobs.IMPORT, {})
    first = database.write(jobs.claim, jobs.IMPORT)
    with pytest.raises(Conflict):
        database.write(jobs.cancel, job.job_id)
    database.write(jobs.record_death, first, "it was killed")
    database.write(jobs.claim, jobs.IMPORT)
    database.write(jobs.cancel, job.job_id)
    assert database.read(jobs.get, job.job_id).status == "cancelled"


def test_a_cancelled_undo_says_to_undo_again(database):
    database.write(jobs.submit, jobs.IMPORT, {"batch": None, "undo": "an-import"})
    database.write(jobs.record_death, database.write(jobs.claim, jobs.IMPORT), "killed")
    job = database.write(jobs.claim, jobs.IMPORT)
    database.write(jobs.cancel, job.job_id)
    assert database.read(jobs.get, job.job_id).error.endswith("undo the import again")
