import pytest

from app.files.importing.apply import apply
from app.files.importing.stage import accept
from app.files.options import ReadOptions
from app.store import jobs, users


@pytest.mark.parametrize("erased", ["ann", "o'neil é", "ann-" + "x" * 60])
def test_an_erasure_takes_the_id_out_of_import_reports(settings, database, tmp_path, erased):
    (file := tmp_path / "ratings.csv").write_text(f"user_id,item_id,rating\nbob,a,1\nbob,b,{erased}\nbob,c,joanna\n")
    _, job = accept(settings, database, "ratings", file, ReadOptions(skip_bad_rows=True), False, lambda *_: None)
    claimed = database.write(jobs.claim, jobs.IMPORT)
    assert erased[:40] in claimed.result["summary"]["bad"][0]["cause"]

    database.write(users.erase, erased)
    apply(settings, database, claimed)  # it was running, and must not put the id back
    first, second = (row["cause"] for row in database.read(jobs.get, job.job_id).result["summary"]["bad"])
    assert erased[:40] not in first and "'joanna'" in second


@pytest.mark.parametrize("erased", ["ann", "o'neil \\ é", "ann-" + "x" * 200])
def test_an_erasure_takes_the_users_rows_out_of_previews(settings, database, tmp_path, erased):
    (file := tmp_path / "users.csv").write_text(f"user_id,town\nbob,Ulm\n{erased},Hof\n")
    _, job = accept(settings, database, "users", file, ReadOptions())
    assert len(job.result["summary"]["preview"]) == 2
    database.write(users.erase, erased)
    preview = database.read(jobs.get, job.job_id).result["summary"]["preview"]
    assert preview == [{"user_id": "bob", "attributes": {"town": "Ulm"}}]
