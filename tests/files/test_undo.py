import pytest

from app.config import Scale
from app.data.fields import DAY, now
from app.data.records import RatingColumns
from app.errors import Conflict
from app.files import backup
from app.files.importing import undo
from app.files.importing.apply import apply
from app.files.importing.stage import accept
from app.files.options import ReadOptions
from app.jobs import retention
from app.snapshots.folder import Snapshots
from app.store import imports, items, jobs, ratings, state, users
from app.store.engine.migration import open_store
from tests.files.test_importing import contents, everything

GOOD = "".join(f"user{user},item{item},4,1600000000\n" for user in range(5) for item in range(3))
SWAPPED = "".join(f"item{item},user{user},1,1700000000\n" for user in range(5) for item in range(3))
BAD = GOOD.replace(",4,16", ",1,17") + SWAPPED
KEPT = "imports", "kept_ratings", "kept_events", "revisions"


@pytest.fixture
def imported(settings, database, load):
    """Imports a file, and gives its job's id."""

    def import_file(kind, content):
        load(settings, database, kind, content)
        return database.read(jobs.recent, 1)[0].job_id

    return import_file


def take_back(settings, database, job_id, progress=lambda fraction, stage: None):
    database.write(imports.submit_undo, job_id)
    apply(settings, database, job := database.write(jobs.claim, jobs.IMPORT), progress)
    return database.read(jobs.get, job.job_id).result["undo"]


def test_an_undo_survives_a_kill_a_merge_and_a_backup(settings, database, imported, monkeypatch, tmp_path):
    imported("ratings", GOOD)
    before, job_id = contents(database), imported("ratings", BAD)
    monkeypatch.setattr(undo, "STEP_ROWS", 1)

    def die(fraction, stage):
        if fraction > 0.2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        take_back(settings, database, job_id, die)
    assert [database.read(ratings.page, user, 0, 1)[0].rating for user in ("user0", "user4")] == [4, 1]
    database.write(users.merge, "user0", "item2")  # moves rows to a user who was already done
    backup.back_up(database, tmp_path / "backup", lambda version: None)
    elsewhere = settings.model_copy(update={"data_dir": tmp_path / "elsewhere", "database_url": None})
    backup.restore(restored := open_store(elsewhere), tmp_path / "backup", tmp_path, None)
    for store in (database, restored):
        apply(settings, store, job := store.write(jobs.claim, jobs.IMPORT, lambda job: True))
        assert store.read(jobs.get, job.job_id).result["undo"] == {
            "deleted": 30,
            "restored": 15,
            "users": 3,
            "items": 5,
        }
        assert contents(store) == before


def test_what_a_write_names_during_an_undo_stays(settings, database, imported, monkeypatch):
    job_id, remove = imported("ratings", GOOD), imports.remove_unnamed

    def write_first(transaction, *arguments):
        ratings.upsert(transaction, RatingColumns(["user1"], ["item1"], [2.0], [None], [None]))
        items.amend(transaction, "item2", {"available": True})
        remove(transaction, *arguments)

    monkeypatch.setattr(imports, "remove_unnamed", write_first)
    take_back(settings, database, job_id)
    assert database.read(state.counts) == (1, 0, 1, 2)


def test_an_undo_restores_an_embedding(settings, database, imported):
    imported("items", 'id,embedding\na,"[1, 2.5]"\n')
    take_back(settings, database, imported("items", '{"item_id": "a", "embedding": [3]}\n'))
    assert database.read(items.get, "a").embedding == [1, 2.5]


def test_undoing_every_import_leaves_nothing_in_any_order(settings, database, imported):
    files = [("ratings", GOOD), ("items", "id,title\nitem1,A\nnew,B\n"), ("users", "id,age\nuser1,30\n")]
    for job_id in [imported(*file) for file in (*files, ("events", "user,item\nuser1,new\n"), *files)]:
        take_back(settings, database, job_id)
    assert (database.read(state.counts), everything(database, KEPT[1:])) == ((0, 0, 0, 0), [[], [], []])


def test_an_undo_gives_up_the_scale_that_the_import_picked(settings, database, imported):
    take_back(settings, database, imported("ratings", "ann,a,80\n"))
    assert database.read(state.get).chosen_scale is None
    wrong, _ = imported("ratings", "ann,a,80\n"), imported("ratings", "bob,a,8\n")
    take_back(settings, database, wrong)
    assert database.read(state.get).scale == Scale(0, 10)


def test_erasure_reaches_what_is_kept(settings, database, imported):
    files = [("ratings", "ann,a,1\n"), ("ratings", "ann,a,2\n"), *[("events", "user,item\nann,a\n")] * 2]
    job_ids = [imported(*file) for file in (*files, ("users", "id,town\nann,Ulm\n"), ("users", "id,town\nann,Hof\n"))]
    assert all(everything(database, KEPT))
    database.write(users.erase, "ann")
    assert everything(database, KEPT[1:]) == [[], [], []]
    take_back(settings, database, job_ids[1])
    assert database.read(state.counts)[:3] == (0, 0, 0)


def test_after_seven_days_nothing_is_kept_or_undone(settings, database, imported, monkeypatch):
    imported("items", "id,title\na,A\n")
    job_id = [imported("ratings", file) for file in (GOOD, BAD)][-1]
    for days, is_kept in ((6.9, True), (7.1, False)):
        for module in ("app.store.engine.transaction", "app.store.imports"):
            monkeypatch.setattr(f"{module}.now", lambda days=days: now() + int(days * DAY))
        retention.sweep(database, Snapshots(settings))
        assert [bool(rows) for rows in everything(database, KEPT)] == [is_kept, is_kept, False, is_kept]
    with pytest.raises(Conflict, match="last 7 days"):
        take_back(settings, database, job_id)


def test_an_import_that_has_not_ended_is_not_undone(settings, database, saved):
    _, job = accept(settings, database, "ratings", saved(GOOD), ReadOptions())
    with pytest.raises(Conflict, match="has not ended"):
        database.write(imports.submit_undo, job.job_id)
