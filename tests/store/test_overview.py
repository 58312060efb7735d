from app.store import jobs
from app.store.feeds import overview


def test_runs_are_counted_since_the_last_retrain_that_succeeded(database):
    history = [(jobs.RETRAIN, status) for status in ("rejected", "succeeded", "rejected", "failed", "rejected")]
    for kind, status in [*history, (jobs.IMPORT, "succeeded")]:
        database.write(jobs.submit, kind, {})
        database.write(jobs.finish, database.write(jobs.claim, kind), status)
    training = database.read(overview.training)
    assert training.since_success == {"rejected": 2, "failed": 1}
    assert training.jobs[jobs.RETRAIN, "rejected"] == 3 and training.live is None
